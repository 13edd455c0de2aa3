// Command server runs Throng's demo games.
package main

import (
	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/demo/siege"
	"github.com/throng-go/throng/internal/simulation"
)

func main() { throng.Main(plaza.Game(), siege.Game(), throng.Command(simulation.Command())) }
