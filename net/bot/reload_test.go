package bot_test

import (
	"sync"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/throngtest"
)

func TestAudit_AdoptsReloadedRules(t *testing.T) {
	server := throngtest.Serve(t, plaza.Game(), throng.Set("world.width=400", "world.height=300", "systems.vision.cap=5", "systems.vision.hard_cap=8"))
	reload := sync.OnceFunc(func() {
		if _, err := server.Reload("systems.vision.cap=190", "systems.vision.hard_cap=512", "systems.lod.enabled=false"); err != nil {
			t.Error(err)
		}
	})
	report, err := bot.Run(t.Context(), bot.Options{
		Workload: plaza.Strollers, URLs: []string{server.URL}, Bots: 30, Checkers: 20, Warmup: time.Second / 2, Duration: 2 * time.Second,
		Progress: func(phase string, _, _ int) {
			if phase == "measuring" {
				reload()
			}
		},
	})
	expect.NoError(t, err)
	expect.NoError(t, report.Err())
	expect.True(t, report.ViewMean > 8, "views hold %v", report.ViewMean)
}
