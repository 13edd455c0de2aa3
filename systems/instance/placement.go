package instance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng-go/throng/internal/hosting"
)

// A hostState is the main world's record of one host.
type hostState struct {
	hosting.Host
	leaving, released bool
	stopTimeout       time.Duration // as last sent
}

// recordLoad adds one tick's load to an exponential moving average.
func (inst *instanceState) recordLoad(load float64) {
	const smoothingTicks = 50
	inst.load += (load - inst.load) / smoothingTicks
}

func (mgr *manager) startPendingInstances() {
	for _, inst := range slices.Clone(mgr.instances) {
		if inst.host != nil {
			continue
		}
		if inst.closing {
			mgr.endInstance(inst, nil)
		} else if mgr.mayReserveRefs() {
			if inst.host = mgr.selectHost(); inst.host != nil {
				mgr.startInstance(inst)
			}
		}
	}
}

func (mgr *manager) startInstance(inst *instanceState) {
	w, kind := mgr.world, mgr.kinds[inst.plan.Kind]
	random := w.RandFor(inst.ref)
	inst.load = mgr.estimateLoad()
	inst.sendRequest(hosting.Request{
		Open: []hosting.OpenRequest{{
			Kind: kind, Area: inst.plan.Area, Projected: inst.plan.Projected, NoTransfers: inst.plan.NoTransfers,
			Seed: int64(random.Uint64()), StallLimit: mgr.settings.StallLimit,
		}},
		Refs: mgr.grantRefs(2 * kind.SpawnBurst),
	})
	for _, request := range inst.pendingRequests {
		inst.sendRequest(request)
	}
	inst.pendingRequests = nil
	if inst.plan.Lasts > 0 {
		inst.timer = w.After(inst.plan.Lasts, inst.close)
	}
}

// estimateLoad returns the mean load of the instances, which is assumed for a new one until it
// reports.
func (mgr *manager) estimateLoad() float64 {
	const minLoad = 0.001
	total, count := minLoad, 1.0
	for _, inst := range mgr.instances {
		if inst.load > 0 {
			total, count = total+inst.load, count+1
		}
	}
	return total / count
}

// selectHost returns the remote host with the lowest load per core. If there is none it returns
// the local host, or nil if System.Local is false and the instance must wait.
func (mgr *manager) selectHost() *hostState {
	available := slices.DeleteFunc(slices.Clone(mgr.hosts[1:]), func(s *hostState) bool { return s.leaving })
	if len(available) == 0 && mgr.settings.Local {
		return mgr.hosts[0]
	} else if len(available) == 0 {
		return nil
	}
	loads := map[*hostState]float64{}
	for _, inst := range mgr.instances {
		loads[inst.host] += inst.load
	}
	return slices.MinFunc(available, func(a, b *hostState) int {
		return cmp.Compare(loads[a]/float64(a.Cores()), loads[b]/float64(b.Cores()))
	})
}

// updateHosts sends the stop timeout to each remote host, and releases one that is leaving
// once its instances have ended.
func (mgr *manager) updateHosts() {
	for _, host := range mgr.hosts[1:] {
		if timeout := mgr.stopTimeout(); timeout != host.stopTimeout {
			host.stopTimeout = timeout
			host.Send(hosting.Request{StopTimeout: timeout})
		}
		if host.leaving && !host.released && !slices.ContainsFunc(mgr.instances, func(inst *instanceState) bool { return inst.host == host }) {
			host.released = true
			host.Send(hosting.Request{Release: true})
		}
	}
}

func (mgr *manager) dropHost(gone *hostState, err error) {
	mgr.hosts = slices.DeleteFunc(mgr.hosts, func(s *hostState) bool { return s == gone })
	for _, inst := range slices.Clone(mgr.instances) {
		if inst.host == gone {
			mgr.endInstance(inst, fmt.Errorf("its host %s is gone: %w", gone.Name(), err))
		}
	}
}
