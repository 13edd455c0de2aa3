package bench_test

import (
	"strings"
	"testing"

	"github.com/throng-go/throng/internal/bench"
	"github.com/throng-go/throng/internal/expect"
)

func TestReport_ClaimsNoViolationsOnlyIfVerified(t *testing.T) {
	for _, verify := range []bool{false, true} {
		report, _ := runSiege(t, bench.Options{Clients: 1, Ticks: 1, Verify: verify}, "systems.alliances.lords=1")
		expect.Equal(t, strings.Contains(report.String(), "violations  0"), verify)
		expect.Equal(t, strings.Contains(report.String(), "not checked"), !verify)
	}
}
