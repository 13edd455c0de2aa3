package bot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Report is the outcome of a live run.
type Report struct {
	Figures
	Started      time.Time `json:"started"`
	Plan         []string  `json:"plan"`
	Checkers     int       `json:"checkers"`
	Commands     int64     `json:"commands"`
	Refused      int64     `json:"refused"`
	FirstRefusal string    `json:"first_refusal,omitempty"`
	LatencyP50Ms float64   `json:"latency_p50_ms"`
	LatencyP99Ms float64   `json:"latency_p99_ms"`
	LoginP99Ms   float64   `json:"login_p99_ms"`
	ResumeP99Ms  float64   `json:"resume_p99_ms"`
	Churned      int       `json:"churned"`
	Resumed      int64     `json:"resumed"`
	Failovers    int       `json:"failovers"`
	SlowReaders  int       `json:"slow_readers"`
	SlowClosed   int       `json:"slow_closed"`
	BotCores     float64   `json:"bot_cores"`
	BotLagMs     float64   `json:"bot_lag_ms"`
	// BotOverloaded says that the bots were short of CPU, so that latency, frame
	// rate and drops are no measure of the server.
	BotOverloaded bool `json:"bot_overloaded"`
	// CutShort reports that the run ended before Options.Duration.
	CutShort bool      `json:"cut_short"`
	Verdicts []Verdict `json:"thresholds,omitempty"`
	Marks    []Mark    `json:"marks,omitempty"`
	Series   []Sample  `json:"series,omitempty"`
}

// A Mark is a ramp or a storm, in seconds since measuring began.
type Mark struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Label string  `json:"label"`
}

func (o *Options) buildMarks() (marks []Mark) {
	for _, ramp := range o.Ramps {
		marks = append(marks, Mark{ramp.At.Seconds(), (ramp.At + ramp.Over).Seconds(), fmt.Sprint("ramp to ", ramp.Bots)})
	}
	for _, storm := range o.Storms {
		marks = append(marks, Mark{storm.At.Seconds(), (storm.At + storm.Away).Seconds(), "storm of " + formatNumber(storm.Percent) + "%"})
	}
	return marks
}

// OverloadNotice explains Report.BotOverloaded.
const OverloadNotice = "the bot process ran out of CPU, so latency, frame rate and drops here are not the server's fault: " +
	"run fewer bots, or run them on more cores"

func (r *run) measure(ctx context.Context) *Report {
	l := &r.log
	r.endSample()
	l.latencies.Reset()
	r.load.restart()
	measured := r.runPhase(ctx, "measuring", r.Duration, r.advanceScenario)
	r.endSample()

	report := &Report{
		Figures: measured.figures(), Started: r.started.Truncate(time.Second), Checkers: min(r.Checkers, r.maxBotCount()),
		Commands: l.latencies.TotalCount(), Refused: measured.last.refused, Churned: r.scenario.churned, SlowReaders: r.slowReaderCount(),
		CutShort: measured.length() < r.Duration, Plan: r.Plan(), Marks: r.buildMarks(), Series: slices.Clone(r.sampler.samples),
	}
	report.Workload = r.Workload.Name
	report.LatencyP50Ms, report.LatencyP99Ms = computeLatency(l.latencies, measured.last.waits)
	for i := range report.Series {
		report.Series[i].At = round2(report.Series[i].At - measured.first.at.Sub(r.started).Seconds())
	}
	var lag time.Duration
	report.BotCores, lag, report.BotOverloaded = r.load.read()
	report.BotLagMs = milliseconds(lag)

	if measured.last.joining > 0 { // wait for pending logins, so that each counts as a client or as dropped
		r.poll(ctx, 0, nil, func(_ time.Duration, t *snapshot) bool {
			report.Clients = t.connected
			return t.joining == 0
		})
	}
	l.fillReport(report)
	return report
}

func (l *eventLog) fillReport(report *Report) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	report.Dropped, report.BotOverloaded = l.dropped, report.BotOverloaded || l.overloadedAtDrop
	report.Resumed, report.Failovers, report.SlowClosed = l.resumes.TotalCount(), l.failovers, l.slowClosed
	report.LoginP99Ms, report.ResumeP99Ms = milliseconds(percentile(l.logins, 99)), milliseconds(percentile(l.resumes, 99))
	for _, reason := range slices.Sorted(maps.Keys(l.drops)) {
		report.Problems = append(report.Problems, fmt.Sprintf("%d dropped: %s", l.drops[reason], reason))
	}
	if l.refusal != nil {
		report.FirstRefusal = l.refusal.Error()
	}
}

// Err returns an error if a bot was dropped, a rule broken or a threshold missed.
func (r *Report) Err() error {
	var problems []error
	if r.Dropped > 0 && !r.hasMaximum("dropped") || r.Violations > 0 && !r.hasMaximum("violations") {
		problems = append(problems, r.Figures.Err())
	}
	for _, v := range r.Verdicts {
		if !v.Passed {
			problems = append(problems, errors.New(v.String()))
		}
	}
	if r.CutShort && len(r.Verdicts) > 0 {
		problems = append(problems, fmt.Errorf("the run ended after %.0f s, too soon to meet its thresholds", r.Seconds))
	}
	err := errors.Join(problems...)
	if err != nil && r.BotOverloaded {
		return fmt.Errorf("%s (%w)", OverloadNotice, err)
	}
	return err
}

// String returns a human-readable summary.
func (r *Report) String() string {
	rows := [][2]string{
		{"latency", fmt.Sprintf("p50 %.0f ms, p99 %.0f ms, over %d commands", r.LatencyP50Ms, r.LatencyP99Ms, r.Commands)},
		{"bots", fmt.Sprintf("%d checked their whole view; %.2f cores, %.0f ms behind", r.Checkers, r.BotCores, r.BotLagMs)},
	}
	add := func(shown bool, label, format string, args ...any) {
		if shown {
			rows = append(rows, [2]string{label, fmt.Sprintf(format, args...)})
		}
	}
	add(r.Churned > 0, "churn", "%d replaced; p99 of all logins %.0f ms", r.Churned, r.LoginP99Ms)
	add(r.Resumed > 0, "resumed", "%d, of which %d on losing a gateway; p99 %.0f ms", r.Resumed, r.Failovers, r.ResumeP99Ms)
	add(r.SlowReaders > 0, "slow", "%d readers, closed %d times", r.SlowReaders, r.SlowClosed)
	add(r.Refused > 0, "refused", "%d commands; first, %q", r.Refused, r.FirstRefusal)
	for _, v := range r.Verdicts {
		add(v.Passed, "passed", "%v", v)
		add(!v.Passed, "FAILED", "%v", v)
	}
	add(r.BotOverloaded, "warning", OverloadNotice)
	return r.Summary(rows...)
}
