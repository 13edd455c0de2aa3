package instance

import (
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
)

// A refAllocator tracks the ranges of refs that the manager grants to instances.
type refAllocator struct {
	spareRefs       []ecs.RefRange
	unsavedRefCount int // reserved, but possibly beyond the ref counter in the store
	awaitsSave      bool
}

// maxUnsavedRefs leaves half of components.RefGap for the main world and the running instances.
const maxUnsavedRefs = components.RefGap / 2

// mayReserveRefs reports whether a new instance may start. Above maxUnsavedRefs it returns false
// until the next save is durable, since after a crash the refs could be reused.
func (mgr *manager) mayReserveRefs() bool {
	if mgr.unsavedRefCount > maxUnsavedRefs && !mgr.awaitsSave {
		saving := mgr.unsavedRefCount
		mgr.awaitsSave = true
		mgr.world.Resource[components.Saves]().Commit(func() { mgr.unsavedRefCount, mgr.awaitsSave = mgr.unsavedRefCount-saving, false })
	}
	return !mgr.awaitsSave
}

// grantRefs returns count refs. It first uses the ranges that closed instances left unused, so
// that refs stay small.
func (mgr *manager) grantRefs(count int) (ranges []ecs.RefRange) {
	for count > 0 && len(mgr.spareRefs) > 0 {
		spare := &mgr.spareRefs[len(mgr.spareRefs)-1]
		size := min(spare.End-spare.First, ecs.Ref(count))
		if size > 0 {
			ranges = append(ranges, ecs.RefRange{First: spare.First, End: spare.First + size})
		}
		spare.First, count = spare.First+size, count-int(size)
		if spare.First == spare.End {
			mgr.spareRefs = mgr.spareRefs[:len(mgr.spareRefs)-1]
		}
	}
	if count > 0 {
		ranges, mgr.unsavedRefCount = append(ranges, mgr.world.Engine().ReserveRefs(count)), mgr.unsavedRefCount+count
	}
	return ranges
}
