package siege

import (
	"math/rand/v2"
	"time"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
)

// An ArmyReport copies an army's state onto its Lord, whose client has it wherever the
// camera is. It is at most reportInterval old. Troops is 0 until the army is first raised.
type ArmyReport struct {
	attr.Node
	troops int32  `attr:"1"`
	order  Order  `attr:"2"`
	x      int32  `attr:"3"` // rounded down to a multiple of reportPrecision, like y
	y      int32  `attr:"4"`
	losses uint32 `attr:"5"` // how many armies with this index have fallen since the login
}

const (
	reportInterval = time.Second / 2
	// reportPrecision keeps a marching army from changing its report at every refresh.
	reportPrecision = 5 * Metre
)

// An armyState is zero for an army that cannot be read.
type armyState struct {
	troops int32
	order  Order
	point  space.Point
}

// scheduleReports refreshes each lord's reports, spread over the ticks.
func scheduleReports(w *ecs.World) {
	readArmies := func(player ecs.Ref, _ *rand.Rand) (states [armiesPerLord]armyState) {
		if lord, enlisted := w.Get[Lord](player); enlisted {
			for index, army := range lord.armies.All() {
				states[index] = readArmyState(w, army)
			}
		}
		return states
	}
	writeReports := func(player ecs.Ref, states [armiesPerLord]armyState) {
		if lord, enlisted := w.Get[Lord](player); enlisted {
			for index, report := range lord.reports.All() {
				report.setState(states[index])
			}
		}
	}
	refresh := ecs.NewPhase(w, readArmies, writeReports)
	w.OnAdd(func(player ecs.Ref, _ *Lord) { refresh.Every(player, randomDelay(w, reportInterval), reportInterval) })
}

// readArmyState also reads an army that is in a battlefield, through its projection.
func readArmyState(w *ecs.World, ref ecs.Ref) armyState {
	army, isShown := w.Shown[Army](ref)
	position, isOnMap := w.Shown[components.Position](ref)
	if !isShown || !isOnMap {
		return armyState{}
	}
	return armyState{army.troops, army.order, position.Point()}
}

// setState keeps the last values while the army is in transit between worlds.
func (r *ArmyReport) setState(state armyState) {
	if state == (armyState{}) {
		return
	}
	r.SetTroops(state.troops)
	r.SetOrder(state.order)
	r.SetX(state.point.X - state.point.X%reportPrecision)
	r.SetY(state.point.Y - state.point.Y%reportPrecision)
}
