package persist

import (
	"context"
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/systems/persist/store"
)

// An Entity is a stored entity as plain data.
type Entity struct {
	Ref        ecs.Ref        `json:"ref"`
	Avatar     bool           `json:"avatar"`
	Changes    int32          `json:"changes"` // the number of deltas after the snapshot, all applied to Components
	Components map[string]any `json:"components"`
}

// Inspect reads one entity, whether it is the world's or a player's.
func Inspect(ctx context.Context, db store.Reader, ref ecs.Ref) (*Entity, error) {
	if _, err := readMetadata(ctx, db); err != nil {
		return nil, err
	}
	for _, from := range []keyPrefix{worldPrefix, avatarPrefix} {
		if e, err := readEntity(ctx, db, from, ref); err != nil {
			return nil, err
		} else if e != nil {
			return e.toEntity(from), nil
		}
	}
	return nil, fmt.Errorf("no entity %d is stored", ref)
}

// InspectPlayer reads a player's avatar.
func InspectPlayer(ctx context.Context, db store.Reader, id string) (*Entity, error) {
	if _, err := readMetadata(ctx, db); err != nil {
		return nil, err
	}
	_, e, err := readPlayer(ctx, db, id)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return nil, fmt.Errorf("no player %q is stored", id)
	}
	return e.toEntity(avatarPrefix), nil
}

func (e *loadedEntity) toEntity(from keyPrefix) *Entity {
	return &Entity{Ref: e.ref, Avatar: from == avatarPrefix, Changes: e.record.rowCount - 1, Components: e.Plain()}
}
