// Measure runs the measurements of docs/performance.md, and rewrites its tables and plots. Run
// it from the repository's root, on an otherwise idle Linux machine:
//
//	go run ./internal/measure [SECTION]...
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
)

const pagePath = "docs/performance.md"

// sections maps the name in each pair of markers in the page to the function that generates
// its content.
var sections = map[string]func(*harness) (string, error){
	"live":      (*harness).measureLive,
	"encodings": (*harness).measureEncodings,
	"gateway":   (*harness).measureGateway,
	"bench":     (*harness).measureBench,
	"saves":     (*harness).measureSaves,
	"shapes":    (*harness).measureShapes,
	"reload":    newBenchmarkSection("1x", "Reload", "./internal/bench"),
	"cameras":   newBenchmarkSection("1s", "Cameras", "./systems"),
	"world":     newBenchmarkSection("0.3s", "World|Timers", "./systems", "./ecs"),
	"paths":     newBenchmarkSection("1s", "Find|Prepare|Change", "./ecs/terrain"),
	"attr":      newBenchmarkSection("0.5s", ".", "./ecs/attr", "./internal/attrgen"),
	"inspector": newBenchmarkSection("32x", "OpenPage", "./internal/inspector", "-bots=3000"),
	"viewer":    newBenchmarkSection("1x", "Page", "./demo/siege"),
	"client":    (*harness).measureTypeScript,
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	if len(names) == 3 && names[0] == sinkArgument {
		return runSink(names[1], names[2])
	}
	all := slices.Sorted(maps.Keys(sections))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if sections[name] == nil {
			return fmt.Errorf("there is no section %q: choose from %s", name, strings.Join(all, ", "))
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	l, err := newHarness(ctx)
	if err != nil {
		return err
	}
	defer l.close()
	for _, name := range names {
		log.Print(name, "...")
		if failure := l.rewriteSection(name); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return err
}

func (l *harness) rewriteSection(name string) error {
	content, err := sections[name](l)
	if err != nil {
		return err
	}
	fmt.Println(content)
	old, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	text, err := replaceSection(string(old), name, content)
	if err != nil {
		return err
	}
	return os.WriteFile(pagePath, []byte(text), 0o644)
}

// replaceSection replaces the text between the markers of section name with content.
func replaceSection(text, name, content string) (string, error) {
	start, end := "<!-- measured: "+name+" -->", "<!-- end -->"
	before, rest, starts := strings.Cut(text, start)
	_, after, ends := strings.Cut(rest, end)
	if !starts || !ends {
		return "", fmt.Errorf("%s needs the lines %s and %s", pagePath, start, end)
	}
	return before + start + "\n" + content + "\n" + end + after, nil
}
