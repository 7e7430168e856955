// Command bench runs workloads on the built controllers, and on Flux's if it is given them, and prints a table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// workload gets a cluster and controllers of its own for each run.
type workload struct {
	name string
	run  func(*rig)
	// controllers are those that it needs besides source-controller.
	controllers []string
	// versus says which of Flux's settings it is compared with.
	versus []string
}

var (
	withKustomize = []string{"kustomize-controller"}
	eitherFlux    = []string{fluxTuned, fluxDefault}
)

var workloads = []workload{
	{"apps", func(r *rig) { apps(r, 200) }, withKustomize, eitherFlux},
	{"idle", idle, withKustomize, eitherFlux},
	// With its default settings Flux waits 30 s at each link.
	{"chain", chain, withKustomize, []string{fluxTuned}},
	{"helm", releases, []string{"helm-controller"}, eitherFlux},
	{"apps-2000", func(r *rig) { apps(r, 2000) }, withKustomize, nil},
	{"objects-500", func(r *rig) { oneLargeApp(r, 500) }, withKustomize, nil},
	{"objects-5000", func(r *rig) { oneLargeApp(r, 5000) }, withKustomize, nil},
	{"files-5000", func(r *rig) { largeRepository(r, 5000) }, withKustomize, nil},
	{"files-50000", func(r *rig) { largeRepository(r, 50000) }, withKustomize, nil},
	{"webhook-20", func(r *rig) { besideHanging(r, 20, "a webhook", silentWebhook) }, withKustomize, nil},
	{"cluster-20", func(r *rig) { besideHanging(r, 20, "a cluster", silentCluster) }, withKustomize, nil},
	{"cluster-200", func(r *rig) { besideHanging(r, 200, "a cluster", silentCluster) }, withKustomize, nil},
	{"builds-20", func(r *rig) { besideHanging(r, 20, "their builds", runawayBuild) }, withKustomize, nil},
	{"secrets-0", func(r *rig) { amongSecrets(r, 0) }, []string{"kustomize-controller", "helm-controller"}, nil},
	{"secrets-20000", func(r *rig) { amongSecrets(r, 20000) }, []string{"kustomize-controller", "helm-controller"}, nil},
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context) error {
	bin := flag.String("bin", "bin", "The folder with Fairlead's controllers")
	flux := flag.String("flux", "", "A folder with Flux's controllers in bin/ and its CRDs in crds/")
	only := flag.String("only", "", "The workloads to run, separated by commas (default: those that are compared with Flux); scale stands for all others")
	runs := flag.Int("runs", 1, "How often to run each workload; the table has the median")
	profiles := flag.String("profiles", "", "A folder for CPU and heap profiles of Fairlead's controllers")
	flag.Parse()
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	engines, err := findEngines(*bin, *flux)
	if err != nil {
		return err
	}
	var results table
	defer results.print(os.Stdout)
	for _, w := range chosen {
		for range *runs {
			for _, e := range engines {
				if e.name != fairlead && !slices.Contains(w.versus, e.name) {
					continue
				}
				log.Printf("== %s on %s", w.name, e.name)
				if err := runOnce(ctx, w, e, &results, *profiles); err != nil {
					return fmt.Errorf("%s on %s: %w", w.name, e.name, err)
				}
			}
		}
	}
	return nil
}

func choose(only string) (chosen []workload, err error) {
	for name := range strings.SplitSeq(only, ",") {
		before := len(chosen)
		var known []string
		for _, w := range workloads {
			if known = append(known, w.name); name == w.name || name == "" && w.versus != nil || name == "scale" && w.versus == nil {
				chosen = append(chosen, w)
			}
		}
		if len(chosen) == before {
			err = errors.Join(err, fmt.Errorf("there is no workload %q; choose from %s", name, strings.Join(known, ", ")))
		}
	}
	return chosen, err
}
