package siege

import "embed"

//go:generate go tool attrgen --ts ../../web/siege/game.gen.ts

// page is built from web/siege.
//
//go:embed page
var page embed.FS
