package roundrobin_test

import (
	"testing"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/roundrobin"
)

func TestSchedule_NewMemberJoinsTheSmallestBucket(t *testing.T) {
	schedule := roundrobin.New(2)
	for slot := range ecs.Slot(4) {
		expect.Equal(t, schedule.Set(slot+1, true), true)
	}
	expect.Equal(t, schedule.Set(1, true), false)
	schedule.Set(2, false)
	schedule.Set(5, true)
	expect.Equal(t, schedule.Due(10), []ecs.Slot{1, 3})
	expect.Equal(t, schedule.Due(11), []ecs.Slot{4, 5})
	expect.Equal(t, schedule.Has(2), false)
	expect.Equal(t, schedule.Len(), 4)
}
