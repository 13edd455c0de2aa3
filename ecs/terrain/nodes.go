package terrain

// A node is a cell that a search has reached.
type node struct {
	cost     int64
	x, y     int32
	parent   int32 // a node index, or -1 at the start; reached from there by diagonal, then straight steps
	dx, dy   int8  // the last step
	expanded bool
}

// A nodeTable maps cells to a search's nodes. It is an open-addressing hash table, so its
// memory is proportional to the search and not to the map. Incrementing generation clears
// it in O(1).
type nodeTable struct {
	list       []node
	slots      []slot
	generation uint32
}

type slot struct {
	generation, cell uint32 // a slot from another generation is free
	index            int32
}

func (table *nodeTable) clear() {
	table.list = table.list[:0]
	table.generation++
	if table.generation == 0 {
		table.slots = nil
	}
}

// storeIfCheaper stores n if its cell has no node yet, or only a costlier one.
func (table *nodeTable) storeIfCheaper(n node) (index int32, improved bool) {
	if 2*len(table.list) >= len(table.slots) {
		table.grow()
	}
	index = table.findOrInsert(&n, int32(len(table.list)))
	switch {
	case int(index) == len(table.list):
		table.list = append(table.list, n)
	case n.cost < table.list[index].cost:
		table.list[index] = n
	default:
		return index, false
	}
	return index, true
}

// findOrInsert returns the node index of n's cell. If the cell has none, it inserts
// newIndex.
func (table *nodeTable) findOrInsert(n *node, newIndex int32) int32 {
	const hashMultiplier = 0x9e3779b97f4a7c15 // Fibonacci hashing
	cell := uint32(n.y*MaxSide + n.x)
	for i := uint64(cell) * hashMultiplier >> 32; ; i++ {
		s := &table.slots[i&uint64(len(table.slots)-1)]
		if s.generation != table.generation {
			*s = slot{table.generation, cell, newIndex}
		}
		if s.cell == cell {
			return s.index
		}
	}
}

func (table *nodeTable) grow() {
	table.slots, table.generation = make([]slot, max(1024, 2*len(table.slots))), 1
	for i := range table.list {
		table.findOrInsert(&table.list[i], int32(i))
	}
}

// A priorityQueue is a binary min-heap. container/heap would allocate for each entry.
type priorityQueue []queueEntry

type queueEntry struct {
	totalCost int64 // the cost so far, plus the heuristic
	node      int32
}

// less orders by totalCost. On a tie it prefers the newer node, which is usually nearer
// the goal.
func (e queueEntry) less(other queueEntry) bool {
	return e.totalCost < other.totalCost || e.totalCost == other.totalCost && e.node > other.node
}

func (q *priorityQueue) push(e queueEntry) {
	*q = append(*q, e)
	heap, i := *q, len(*q)-1
	for ; i > 0 && e.less(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = e
}

func (q *priorityQueue) pop() (node int32) {
	heap, size := *q, len(*q)-1
	node, last, i := heap[0].node, heap[size], 0
	for child := 1; child < size; i, child = child, 2*child+1 {
		if child+1 < size && heap[child+1].less(heap[child]) {
			child++
		}
		if !heap[child].less(last) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i], *q = last, heap[:size]
	return node
}
