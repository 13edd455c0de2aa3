package components

import (
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/hot"
)

// replicaMotion moves mirrored entities along the paths that their source worlds computed,
// so that the movement and region systems need not handle them.
type replicaMotion struct {
	queued  []queuedPath
	walkers []PositionEntry
}

// A ReplicaPath is the movement state of a mirrored entity, with Path in this world's ticks.
type ReplicaPath struct {
	Path       space.Segment
	Layers     Layers
	Teleported bool
}

type queuedPath struct {
	PositionEntry
	ReplicaPath
}

// SetReplicaPath queues path for a mirrored entity. The next Sync applies it.
func (p *PositionChanges) SetReplicaPath(entity PositionEntry, path ReplicaPath) {
	p.replicaMotion.queued = hot.Append(p.replicaMotion.queued, queuedPath{entity, path})
}

// moveReplicas applies the queued paths, and advances every moving mirrored entity.
func (p *PositionChanges) moveReplicas() {
	motion, rate := &p.replicaMotion, p.world.TickRate()
	for _, c := range motion.queued {
		if !c.isRemoved {
			p.applyReplicaPath(c)
		}
	}
	clear(motion.queued)
	motion.queued = resetList(motion.queued)

	walking := motion.walkers[:0]
	for _, entity := range motion.walkers {
		if entity.isRemoved {
			continue
		}
		p.Move(entity, entity.path.At(p.tick, rate))
		entity.walking = entity.point != entity.path.To
		if entity.walking {
			walking = append(walking, entity)
		}
	}
	clear(motion.walkers[len(walking):])
	motion.walkers = walking
}

func (p *PositionChanges) applyReplicaPath(c queuedPath) {
	rate, absentOn := p.world.TickRate(), AllLayers&^c.Layers
	if !c.isSynced || c.Teleported {
		c.isSynced, c.point, *p.positions.At(c.Slot) = true, c.Path.At(p.tick, rate), c.Position
		p.TeleportedReplicas = hot.Append(p.TeleportedReplicas, c.PositionEntry)
		p.SetPath(c.PositionEntry, c.Path, false)
	} else if c.Path != c.path {
		turn := c.path.Speed != 0 && c.Path == c.path.Toward(c.Path.To, p.tick-1, rate)
		p.SetPath(c.PositionEntry, c.Path, turn)
	}
	if c.absentOn != absentOn {
		c.setAbsentOn(absentOn)
		p.LayersChanged = hot.Append(p.LayersChanged, c.PositionEntry)
	}
	c.setSpeed(c.path.Speed)
	if !c.walking && c.point != c.path.To {
		c.walking, p.replicaMotion.walkers = true, append(p.replicaMotion.walkers, c.PositionEntry)
	}
}
