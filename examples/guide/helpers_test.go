package guide

import (
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/throngtest"
)

// serve starts a game whose one system has this Setup.
func serve(t *testing.T, setup func(w *ecs.World)) *throngtest.Server {
	return throngtest.NewServer(t, throng.Use("guide", ecs.SetupFunc(setup)))
}
