//go:build !race

package hot

const checked = false
