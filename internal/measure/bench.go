package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/throng-go/throng/internal/bench"
)

// measureMedian calls measure three times, and returns the result with the median score.
func measureMedian[T any](measure func() (result T, score float64, err error)) (T, error) {
	type scored struct {
		result T
		score  float64
	}
	runs := make([]scored, 3)
	for i := range runs {
		result, score, err := measure()
		runs[i] = scored{result, score}
		if err != nil {
			return result, err
		}
	}
	slices.SortFunc(runs, func(a, b scored) int { return cmp.Compare(a.score, b.score) })
	return runs[len(runs)/2].result, nil
}

func (l *harness) runBenchCommand(into any, arguments string) error {
	args := []any{"bench", "--json"}
	for word := range strings.FieldsSeq(arguments) {
		args = append(args, word)
	}
	output, err := l.runCommand(l.path("server"), args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(output, into)
}

func (l *harness) measureBench() (string, error) {
	t := newTable("`server bench` | CPU, µs | × the floor | Tick p50, ms | Tick p99, ms | Gameplay, ms | Allocations a tick | Mean view | Bytes a second | Events clipped, %")
	for _, arguments := range []string{
		"plaza --clients 6000", "plaza --clients 6000 --set systems.vision.cap=110", "steer --clients 6000",
		"siege --clients 10000", "siege --clients 10000 --workers 1 --ticks 100", "battlefields --clients 10000", "cells --clients 300 --ticks 50",
	} {
		r, err := measureMedian(func() (r bench.Report, _ float64, err error) {
			err = l.runBenchCommand(&r, arguments)
			return r, r.CPUUsPerClientTick, err
		})
		if err != nil {
			return "", err
		}
		floor, err := l.measureFloor(6000, 200)
		if err != nil {
			return "", err
		}
		t.add("`"+arguments+"`", r.CPUUsPerClientTick, r.CPUUsPerClientTick/floor, r.TickP50Ms, r.TickP99Ms, r.GameplayMs,
			r.AllocsPerTick, r.ViewMean, r.BytesPerClientS, 100*r.EventsClipped)
	}
	return t.String(), nil
}

func (l *harness) measureSaves() (string, error) {
	var r bench.SavesReport
	if err := l.runBenchCommand(&r, "saves"); err != nil {
		return "", err
	}
	t := newTable("With the embedded store | Measured")
	megabytes := func(bytes int64) string { return formatNumber(float64(bytes)/1e6) + " MB" }
	t.add("`server bench saves` hands the store", megabytes(r.SavedBytes))
	t.add("The same saves as whole records", megabytes(r.SavedBytesIfFull))
	t.add("What reaches the disk", megabytes(r.DiskBytes))
	for _, players := range []int{300, 3000} {
		if err := l.runBenchCommand(&r, fmt.Sprint("saves --ticks 600 --clients ", players)); err != nil {
			return "", err
		}
		t.add(fmt.Sprintf("CPU for each of %s players and tick, in one minute", formatNumber(float64(players))), formatNumber(r.CPUUsPerClientTick)+" µs")
	}
	defer l.reset()
	for _, world := range []string{"new", "saved"} {
		s, err := l.startServer("--game", "siege")
		if err != nil {
			return "", err
		}
		t.add(fmt.Sprintf("From starting a %s siege to `/healthz`", world), formatNumber(s.startup.Seconds())+" s")
		l.stopProcesses()
	}
	return t.String(), nil
}

func (l *harness) measureTypeScript() (string, error) {
	output, err := l.runCommand("npm", "run", "--silent", "--prefix", "web", "bench")
	return "```\n" + string(output) + "```\n", err
}
