package plaza

import "embed"

// page is built from web/plaza.
//
//go:embed page
var page embed.FS
