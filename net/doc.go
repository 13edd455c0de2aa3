// Package net connects players to a world.
//
// A [Hub] manages the sessions: it logs players in, queues their commands for the next tick,
// and passes their frames to a [Transport]. It does not depend on sockets, so tests and
// benchmarks use it just as the server does. A [Listener] serves it over WebSocket. Package
// auth verifies login tokens, and a [Host] loads or creates the players' avatars.
package net
