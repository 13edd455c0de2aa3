package ecs

// An Engine is the low-level API of a World. It is for the server and for the built-in systems
// that save the world, replicate it or migrate its units. Gameplay code needs none of its
// methods.
//
//   - Run it: [Engine.Install], [Engine.Step], [Engine.Execute], [Engine.Reconfigure].
//   - Monitor it: [Engine.Accounts], [Engine.HaltErr], [Engine.Panics].
//   - Take part in rollbacks: [Engine.RunTransaction], [Engine.AfterCommit], [Engine.OnRemove].
//   - Save or send it: [Engine.Copy], [Engine.Resume], [NewChangeTracker].
//   - Connect it to another: [Engine.SpawnMigrated], [Engine.SetForwarder], [Engine.GrantRefs], [NewReplicaSet].
type Engine struct{ *World }

// Engine returns the methods for running the world.
func (w *World) Engine() Engine { return Engine{w} }
