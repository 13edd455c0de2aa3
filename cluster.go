package throng

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/node"
	"github.com/throng-go/throng/net/cluster"
	"github.com/throng-go/throng/systems"
)

// withCluster adds the cluster system to schedule if cluster.role is world.
func (s *Server) withCluster(schedule ecs.Schedule) ecs.Schedule {
	if s.config.cluster.Role != cluster.World {
		return schedule
	}
	isBuiltin := !slices.ContainsFunc(systems.ForGateway(), func(builtin *ecs.Entry) bool {
		return reflect.TypeOf(builtin.System) != reflect.TypeOf(schedule.Find(builtin.Name).System)
	})
	usesBuiltinViews := func() bool {
		return s.config.cluster.GatewayViews && isBuiltin && s.world.Runs("camera") && s.world.Runs("broadcast")
	}
	s.cluster = node.NewWorld(s.instances, usesBuiltinViews, s.config.log)
	return append(slices.Clone(schedule), ecs.NewEntry("(cluster)", s.cluster, ecs.After("lod"), ecs.Before("broadcast")))
}

// connectCluster may wait cluster.timeout for a previous world. It returns nil if ctx ends first.
func (s *Server) connectCluster(ctx context.Context) error {
	if s.cluster == nil {
		return nil
	}
	s.configureGateways()
	err := s.cluster.Connect(ctx, s.config.cluster, s.config.game, s.hub)
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// configureGateways sends the gateways the settings that affect cameras' views, so that every
// gateway computes the same view.
func (s *Server) configureGateways() {
	if s.cluster == nil {
		return
	}
	c := &s.config.settings
	settings := slices.Concat(c.Assignments("world.width"), c.Assignments("world.height"), c.Assignments("world.tick_rate"))
	for _, builtin := range systems.ForGateway() {
		if reflect.TypeOf(builtin.System) == reflect.TypeOf(s.config.schedule.Find(builtin.Name).System) {
			settings = append(settings, c.Assignments("systems."+builtin.Name+".")...)
		}
	}
	s.cluster.Configure(settings)
}
