// Command bot plays Throng's demo games with many clients, and reports on the server.
package main

import (
	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
)

func main() { throng.BotMain(plaza.Game(), siege.Game()) }
