package ecs_test

import (
	"strings"
	"testing"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
)

func TestSchedule_OrderFollowsRules(t *testing.T) {
	var ran []string
	entry := func(name string, rules ...ecs.Rule) *ecs.Entry {
		return ecs.NewEntry(name, ecs.UpdateFunc(func(*ecs.World) { ran = append(ran, name) }), rules...)
	}
	schedule := ecs.Schedule{entry("late", ecs.After("b")), entry("a"), entry("b", ecs.After("a")), entry("c"), entry("early", ecs.Before("c"))}
	schedule.Find("b").Enabled = false
	w := newWorld()
	expect.NoError(t, w.Engine().Install(schedule))
	w.Engine().Step(func() { ran = append(ran, "inputs") })
	expect.Equal(t, strings.Join(ran, " "), "inputs a late early c")
}

func TestSchedule_ErrorsNameSystems(t *testing.T) {
	entry := func(name string, rules ...ecs.Rule) *ecs.Entry { return ecs.NewEntry(name, nil, rules...) }
	off := entry("region")
	off.Enabled = false
	for message, schedule := range map[string]ecs.Schedule{
		`"vision" needs "region", which is turned off`: {off, entry("vision", ecs.Needs("region"))},
		`did you mean "region"`:                        {off, entry("a", ecs.After("regoin"))},
		`cannot be: b, c, b`:                           {entry("a", ecs.After("b")), entry("b", ecs.After("c"), ecs.Before("c")), entry("c")},
		`two systems are named "a"`:                    {entry("a"), entry("a")},
	} {
		expect.Error(t, newWorld().Engine().Install(schedule), message)
	}
}
