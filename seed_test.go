package throng_test

import (
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

// recordRolls stores the first random value of Setup, and of the first tick.
func recordRolls(rolls *[2]uint64) throng.Option {
	return throng.Use("dice", ecs.SetupFunc(func(w *ecs.World) {
		random := w.Rand()
		rolls[0] = random.Uint64()
		w.After(0, func() { rolls[1] = random.Uint64() })
	}))
}

func serveAndRoll(t *testing.T, options ...throng.Option) (rolls [2]uint64) {
	throngtest.Serve(t, append(options, recordRolls(&rolls), new(logBuffer).loggerOption())...).Stop()
	return rolls
}

func TestSeed_ServedWorldIsUnpredictable(t *testing.T) {
	printed, _, err := throng.Defaults(throng.Set())
	expect.NoError(t, err)
	withPrintedConfig := []throng.Option{throng.ConfigFile(writeTempConfig(t, printed)), throng.Set("net.listen=127.0.0.1:0", "admin.listen=", "data.dir=")}
	for _, options := range [][]throng.Option{nil, withPrintedConfig} {
		first, second := serveAndRoll(t, options...), serveAndRoll(t, options...)
		expect.True(t, first[0] != second[0] && first[1] != second[1], "two worlds rolled %v and %v", first, second)
	}
}

func TestSeed_ConfiguredSeedRepeatsOnlyOnANewWorld(t *testing.T) {
	seed, data := throng.Set("world.seed=7"), throngtest.Data(t)
	first := serveAndRoll(t, seed, data)
	expect.Equal(t, serveAndRoll(t, seed), first)
	resumed := serveAndRoll(t, seed, data)
	expect.Equal(t, resumed[0], first[0])
	expect.True(t, resumed[1] != first[1], "the roll %d repeats after a restart", first[1])
}

func TestSeed_TestServerRepeats(t *testing.T) {
	var first, second [2]uint64
	throngtest.NewServer(t, recordRolls(&first)).Step()
	throngtest.NewServer(t, recordRolls(&second)).Step()
	expect.Equal(t, second, first)
}

func TestSeed_ChangeOnASavedWorldIsReported(t *testing.T) {
	data, log := throngtest.Data(t), new(logBuffer)
	server := throngtest.NewServer(t, data, throng.Set("world.seed=7"), log.loggerOption())
	result, err := server.Reload("world.seed=8")
	expect.NoError(t, err)
	expect.Equal(t, len(result.NeedRestart), 0)
	expect.Contains(t, log.String(), `msg="setting has no effect" key=world.seed`)
	server.Stop()

	log = new(logBuffer)
	throngtest.NewServer(t, data, throng.Set("world.seed=8"), log.loggerOption())
	expect.Contains(t, log.String(), `msg="setting has no effect" key=world.seed`, "created with seed 7")
}
