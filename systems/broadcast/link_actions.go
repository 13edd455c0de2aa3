package broadcast

import (
	"slices"

	"github.com/throng-go/throng/components/links"
	"github.com/throng-go/throng/net/wire"
)

// The loops here visit more links than any others, so they use look-up tables indexed by
// Link.State instead of branches.

// A linkAction is what a link needs in its viewer's frame, apart from a turn.
type linkAction uint8

const (
	actionNone   linkAction = 0
	actionUpdate linkAction = 1
	actionDemote linkAction = 2 // only a record that an unaffiliated peer has moved to a farther layer
)

// linkActions holds the action for each Link.State and each combination of the peer's dirty
// flags.
var linkActions = func() (table [links.StateCount][flagCombinations]linkAction) {
	for state := range table {
		for flags := range table[state] {
			table[state][flags] = computeAction(links.FromState(state), dirtyFlags(flags)&^turned)
		}
	}
	return table
}()

func computeAction(link links.Link, flags dirtyFlags) linkAction {
	sentMask := wire.AccessMask(link.SentMask())
	if sentMask == 2 || sentMask == 3 {
		flags &^= editedNear
	}
	switch {
	case link.Is(links.Culled) && sentMask == 0:
		return actionNone
	case link.Is(links.Culled | links.Dirty), sentMask == 0, flags != 0:
		return actionUpdate
	case int(sentMask) < link.Layer():
		return actionDemote
	case sentMask.Layer() != link.Layer():
		return actionUpdate
	default:
		return actionNone
	}
}

func lookUpAction(link links.Link, flags []dirtyFlags) linkAction {
	return linkActions[link.State()][flags[link.Peer()]%flagCombinations]
}

// filterDirtyLinks returns the links of allLinks that need an action, and their indexes. It
// reuses the memory of selected and indexes.
func filterDirtyLinks(selected []links.Link, indexes []int32, allLinks []links.Link, flags []dirtyFlags) ([]links.Link, []int32) {
	selected, indexes = slices.Grow(selected[:0], len(allLinks))[:len(allLinks)], slices.Grow(indexes[:0], len(allLinks))[:len(allLinks)]
	count := 0
	for index, link := range allLinks {
		selected[count], indexes[count] = link, int32(index)
		count += int(lookUpAction(link, flags)+1) >> 1
	}
	return selected[:count], indexes[:count]
}

// partitionByAction appends each link to demoted, to updated or to neither, according to its
// action. To avoid a branch it writes the link to both, and advances at most one length.
func partitionByAction(demoted, updated []pendingLink, selected []links.Link, indexes []int32, flags []dirtyFlags) (_, _ []pendingLink) {
	d, u := len(demoted), len(updated)
	demoted, updated = slices.Grow(demoted, len(selected))[:d+len(selected)], slices.Grow(updated, len(selected))[:u+len(selected)]
	for i, link := range selected {
		action := lookUpAction(link, flags)
		demoted[d], updated[u] = pendingLink{link, indexes[i]}, pendingLink{link, indexes[i]}
		d, u = d+int(action/actionDemote), u+int(action&actionUpdate)
	}
	return demoted[:d], updated[:u]
}
