// Package ecs is Throng's world: entities, their components, and the systems
// that run on them each tick.
//
//   - Make and edit entities: [World.Spawn], [World.Destroy], [World.Get], [World.Add], [World.Remove].
//   - Find them: [World.Each], [World.Each2], [World.Changed], [World.Within].
//   - React: [World.OnAdd], [World.OnRemove].
//   - Write a system: [System], [Updater], [Before], [After], [Needs].
//   - Receive commands from players and send them events: [NewCommand], [NewEvent].
//   - Act later: [World.After], [World.Every], [NewPhase].
//   - Use more cores: [World.Parallel], [NewPhase], [NewPool].
//   - Share state between systems: [World.Resource].
//   - Keep dense tables for hot loops: [Slot], [Table], [Queue].
//   - Run a world, as the server does: [Engine].
//
// A World belongs to one goroutine. Take time and randomness from it, and the
// same seed and inputs give the same world.
package ecs
