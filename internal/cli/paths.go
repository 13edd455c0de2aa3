package cli

import (
	"errors"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/throng-go/throng/ecs/terrain/mapfile"
	"github.com/throng-go/throng/internal/bench"
)

// PathsCommand returns the command that benchmarks pathfinding.
func PathsCommand() *cobra.Command {
	var (
		mapPath, scenarioPath string
		names                 mapfile.Names
	)
	command := &cobra.Command{
		Use:     "paths",
		Short:   "Measure pathfinding on a map, with the queries of a MovingAI scenario",
		Example: "  server bench paths --map rooms.map --scen rooms.map.scen --json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			signal.Reset() // there is nothing to shut down, so an interrupt may end the process
			if mapPath == "" || scenarioPath == "" {
				return errors.New("give both --map FILE and --scen FILE")
			}
			file, err := mapfile.Load(mapPath, names)
			if err != nil {
				return err
			}
			queries, err := mapfile.LoadScenario(scenarioPath, file.Map)
			if err != nil {
				return err
			}
			return Print(command, bench.Paths(file.Map, queries))
		},
	}
	command.Flags().StringVar(&mapPath, "map", "", "the MovingAI or TMX map `FILE`")
	command.Flags().StringVar(&scenarioPath, "scen", "", "the MovingAI scenario `FILE`")
	command.Flags().StringVar(&names.Walls, "walls", mapfile.DefaultNames().Walls, "the layer, class or property that marks walls in a TMX map")
	command.Flags().Bool("json", false, "print the report, with every path, as JSON")
	return command
}
