package net

import "sync"

// A writerPool is the few goroutines that write to all sockets. They sleep until a tick
// ends. Waking one goroutine per client would add about 20% to the cost of the writes.
type writerPool struct {
	mutex     sync.Mutex
	workReady sync.Cond
	// A client that has just sent a message is waiting to see its effect, so its conn goes
	// in highPriority, which is served first.
	highPriority, lowPriority connQueue
	stopped                   bool
	running                   sync.WaitGroup
}

type connQueue struct {
	conns    []*conn
	next     int // index of the first conn that no writer has taken
	readyEnd int // end of the conns whose tick has finished, which writers may take
}

func (q *connQueue) endTick() {
	remaining := copy(q.conns, q.conns[q.next:])
	clear(q.conns[remaining:])
	q.conns, q.next, q.readyEnd = q.conns[:remaining], 0, remaining
}

func (q *connQueue) take(batch []*conn) (size int) {
	size = copy(batch, q.conns[q.next:q.readyEnd])
	q.next += size
	return size
}

func startWriters(count int) *writerPool {
	w := new(writerPool)
	w.workReady.L = &w.mutex
	for range count {
		w.running.Go(func() {
			var batch [64]*conn
			for size := w.take(batch[:]); size > 0; size = w.take(batch[:]) {
				for _, c := range batch[:size] {
					c.flush()
				}
				clear(batch[:])
			}
		})
	}
	return w
}

func (w *writerPool) add(c *conn, highPriority bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	q := &w.lowPriority
	if highPriority {
		q = &w.highPriority
	}
	q.conns = append(q.conns, c)
}

func (w *writerPool) wake() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.highPriority.endTick()
	w.lowPriority.endTick()
	w.workReady.Broadcast()
}

// take blocks until conns are ready to flush, and moves them to batch. It returns 0 after
// stop.
func (w *writerPool) take(batch []*conn) (size int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for {
		size = w.highPriority.take(batch)
		size += w.lowPriority.take(batch[size:])
		if size > 0 || w.stopped {
			return size
		}
		w.workReady.Wait()
	}
}

func (w *writerPool) stop() {
	w.mutex.Lock()
	w.stopped = true
	w.workReady.Broadcast()
	w.mutex.Unlock()
	w.running.Wait()
}
