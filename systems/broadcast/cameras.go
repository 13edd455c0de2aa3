package broadcast

import (
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/ecs"
)

// writeCameraFrame copies the encoded updates for the current camera's packed links, and
// updates its unpacked links like an avatar's.
func (a *assembler) writeCameraFrame() {
	set := &a.table.Sets[a.slot]
	a.copyUpdates(a.packer.Start(a.slot, a.updateTable.dirty), int(set.Layer))
	a.sweepCamera(a.slot)
	a.copyLeaves()
	if lookUpAction(set.Self, a.dirty) != actionNone {
		a.updateLink(&set.Self)
	}
	a.copyTurnsByScan(set.Links)
	for index, link := range set.Links {
		if link.SentMask() == 0 {
			a.queueEntry(link, index)
		} else if lookUpAction(link, a.dirty) != actionNone {
			a.updateLink(&set.Links[index])
		}
	}
	if len(a.queuedEntries) > 0 {
		a.sendEntries(set)
	}
	a.packer.Pack()
}

// sweepCamera removes camera's links to entities that have left the map or hidden. Those
// links must already be unpacked.
func (a *assembler) sweepCamera(camera ecs.Slot) {
	a.editor.SweepUnpacked(camera, func(seen ecs.Slot) bool { return !a.visibility.IsSlotHiddenFrom(seen, a.visibility.Observer(camera)) })
	a.sweptCount++
}

// finishSweep merges the workers' link removals. If some cameras were not swept, because
// they have no client, it has the camera system sweep.
func (s *System) finishSweep() {
	sweptCount := 0
	s.editors = s.editors[:0]
	for i := range s.assemblers {
		a := &s.assemblers[i]
		sweptCount, a.sweptCount, s.editors = sweptCount+a.sweptCount, 0, append(s.editors, &a.editor)
	}
	s.table.MergeEditors(s.editors...)
	if sweptCount < s.table.CameraCount() {
		s.table.FlushInvalidations()
	}
	s.table.ClearInvalidations()
}

// sendEntries sends the current camera's queued entries in priority order, until the tick's
// byte budget is spent. The others wait, which raises their priority. Bytes over the budget
// are deducted from later ticks.
func (a *assembler) sendEntries(set *links.Set) {
	q, tick := a.quotas[a.slot], a.world.Tick()
	byteBudget := a.entryBytesPerTick - max(0, int(q.entryDebt)-int(min(tick-q.lastEntryTick-1, 1<<20))*a.entryBytesPerTick)
	slices.Sort(a.queuedEntries)
	a.prefetchEntries(set)
	for _, entry := range a.queuedEntries {
		link := &set.Links[uint32(entry)]
		if a.frame.EntryBytes() < byteBudget {
			a.updateLink(link)
		} else {
			*link = link.WithRank(link.Rank(), link.WaitTicks()+1)
		}
	}
	q.entryDebt, q.lastEntryTick, a.queuedEntries = int32(max(0, a.frame.EntryBytes()-byteBudget)), tick, a.queuedEntries[:0]
}

// queueEntry queues the link at index for sendEntries. Priority rises with WaitTicks, so
// that after agingSeconds the lowest-ranked link precedes any new one.
func (a *assembler) queueEntry(link links.Link, index int) {
	const agingSeconds = 3
	rankPerTick := links.RankCount/(agingSeconds*a.world.TickRate()) + 1
	a.queuedEntries = append(a.queuedEntries, int64(link.Rank()-rankPerTick*link.WaitTicks())<<32|int64(index))
}
