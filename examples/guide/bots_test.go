package guide

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/bot"
	"github.com/throng-go/throng/throngtest"
)

var shoppers = bot.Workload{
	Name: "shop", Doc: "one bot in ten buys troops every second, and the rest look on",
	Cast: func(count int, _ *rand.Rand) []bot.Script {
		scripts := make([]bot.Script, count)
		for i := range scripts {
			scripts[i] = bot.ScriptFunc(func(b *bot.Bot) time.Duration {
				if i%10 != 0 {
					return bot.Forever
				}
				b.Send(buy, &Purchase{Troops: 1})
				return time.Second
			})
		}
		return scripts
	},
}

func TestShoppersRideOutAStorm(t *testing.T) {
	report, err := bot.Run(t.Context(), bot.Options{
		Workload: shoppers, URLs: []string{throngtest.Serve(t, game()).URL}, Bots: 20, Duration: 2 * time.Second,
		Storms:     []bot.Storm{{At: time.Second, Percent: 50}},
		Thresholds: []bot.Threshold{bot.AtLeast("resumed", 10)},
	})
	if err == nil {
		err = report.Err()
	}
	expect.NoError(t, err)
}
