//go:build race

package hot

const boundsChecked = true
