// Command soak makes random commits while it breaks the built controllers and all that they talk to, and then checks
// that the cluster equals git and that nothing was lost or left behind. docs/faults.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

type options struct {
	bin                             string
	first, seeds, together, stamina int
	keep                            bool
}

func main() {
	log.SetFlags(0)
	var opts options
	flag.StringVar(&opts.bin, "bin", "bin", "The folder with the controllers")
	flag.IntVar(&opts.first, "first", 1, "The first seed")
	flag.IntVar(&opts.seeds, "seeds", 200, "How many seeds to run with every kind of fault")
	flag.IntVar(&opts.together, "together", 10, "How many seeds run at once, as a round")
	flag.IntVar(&opts.stamina, "stamina-rounds", 6, "How many more rounds run with no controller killed, to show growth; 0, or 2 and more")
	flag.BoolVar(&opts.keep, "keep", false, "Keep the logs and repositories of a run that passes")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts)
	stop()
	if err != nil {
		log.Fatal("soak: ", err)
	}
}

func run(ctx context.Context, opts options) error {
	if opts.first < 0 || opts.seeds < 0 || opts.together < 1 || opts.stamina < 0 || opts.stamina == 1 {
		return errors.New("--first and --seeds must not be negative, --together must be at least 1, and --stamina-rounds 0 or at least 2")
	}
	dir, err := os.MkdirTemp("", "fairlead-soak")
	if err != nil {
		return err
	}
	if err := withRig(ctx, opts.bin, dir, func(r *rig) error { return r.soak(opts) }); err != nil {
		return fmt.Errorf("%w\nThe logs, repositories and failed seeds' stories are in %s", err, dir)
	}
	if opts.keep {
		log.Printf("The logs and repositories are in %s", dir)
		return nil
	}
	return os.RemoveAll(dir)
}

func (r *rig) soak(opts options) error {
	end := opts.first + opts.seeds
	for first := opts.first; first < end; first += opts.together {
		if err := r.round(first, min(opts.together, end-first), allFaults, scheduledFaults); err != nil {
			return err
		}
	}
	if opts.stamina > 0 {
		if err := r.dropReplicas(); err != nil {
			return err
		}
	}
	var baseline map[string]usage
	for i := range opts.stamina {
		err := r.round(end+i*opts.together, opts.together, survivableFaults, nil)
		if err == nil {
			baseline, err = r.checkUsage(baseline)
		}
		if err != nil {
			return err
		}
	}
	log.Printf("%d seeds passed, and %d more with no controller killed.\nFaults that struck: %s\nWhat the checks saw: %s",
		opts.seeds, opts.stamina*opts.together, &r.struck, &r.seen)
	return nil
}

// round runs seeds side by side. Many faults hit them all, so each phase waits for every seed.
func (r *rig) round(first, count int, faults []fault, scheduled map[int]fault) error {
	defer r.stories.Clear()
	stories := make([]*story, count)
	for i := range stories {
		stories[i] = newStory(r, first+i, faults, scheduled[(first+i)%10])
		r.stories.Store(stories[i].name, stories[i])
	}
	each := func(phase func(*story) error) error {
		failures := make([]error, count)
		var running sync.WaitGroup
		for i, s := range stories {
			running.Go(func() {
				if err := errors.Join(phase(s), s.violations()); err != nil {
					failures[i] = errors.Join(fmt.Errorf("seed %d: %w", s.seed, err), s.saveEvidence())
				}
			})
		}
		running.Wait()
		return errors.Join(failures...)
	}
	started := time.Now()
	if err := each((*story).begin); err != nil {
		return err
	}
	if err := each((*story).play); err != nil {
		return err
	}
	r.heal()
	healed := time.Now()
	if err := each((*story).judge); err != nil {
		return err
	}
	recovery := time.Since(healed)
	if err := each((*story).fail); err != nil {
		return err
	}
	r.heal()
	if err := each((*story).recover); err != nil {
		return err
	}
	if err := errors.Join(each((*story).tearDown), r.checkControllers()); err != nil {
		return err
	}
	log.Printf("Seeds %d to %d passed in %.0f s, and were equal to git %.0f s after the last fault",
		first, first+count-1, time.Since(started).Seconds(), recovery.Seconds())
	return nil
}
