package persist_test

import (
	"testing"
	"time"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
)

func TestFindDeleted_WaitsOutAnOutageAndAnOverload(t *testing.T) {
	const callCount = 5000
	d := faulty.NewDisk()
	r := startRun(t, d)
	offline, deleted := r.spawnPlayer("ada", false, newHealth(1)), r.spawnPlayer("bob", false, newHealth(1))
	r.UnloadPlayer(offline)
	r.Destroy(deleted)
	r.waitForSave()

	d.Set(func() { d.Down = true })
	answerCount, isDone := 0, false
	for range callCount {
		r.FindDeleted([]ecs.Ref{offline, deleted}, func(found []ecs.Ref) {
			expect.Equal(t, found, []ecs.Ref{deleted})
			answerCount++
			isDone = answerCount == callCount
		})
	}
	r.runFor(time.Second)
	expect.Equal(t, answerCount, 0)
	d.Set(func() { d.Down = false })
	r.stepUntil(&isDone)
}

func TestFindDeleted_SeesChangesThatAreNotSavedYet(t *testing.T) {
	r := startRun(t, faulty.NewDisk())
	deleted := r.spawnPlayer("bob", false, newHealth(1))
	r.waitForSave()
	r.Destroy(deleted)
	neverSaved := r.spawnPlayer("ada", false, newHealth(1))
	r.UnloadPlayer(neverSaved)
	isDone := false
	r.FindDeleted([]ecs.Ref{neverSaved, deleted}, func(found []ecs.Ref) {
		expect.Equal(t, found, []ecs.Ref{deleted})
		isDone = true
	})
	r.stepUntil(&isDone)
}
