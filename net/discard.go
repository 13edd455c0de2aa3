package net

import "slices"

// DiscardUnsent drops the messages that no writer has started to send, such as the frames of
// a halted tick. Call it only before Close, because it leaves the clients' replicas out of
// date.
func (l *Listener) DiscardUnsent() {
	w := l.writers
	w.mutex.Lock()
	conns := slices.Concat(w.highPriority.conns[w.highPriority.next:], w.lowPriority.conns[w.lowPriority.next:])
	w.mutex.Unlock()
	for _, c := range conns {
		c.mutex.Lock()
		c.releasePending()
		c.mutex.Unlock()
	}
}
