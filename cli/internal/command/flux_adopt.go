package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/adoption"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/text/phrase"
)

// cleanupTime bounds the removal of a trial's objects after it has failed or was interrupted.
const cleanupTime = 20 * time.Second

// adopter is one run of fairlead flux adopt.
type adopter struct {
	*adoption.Adoption
	s           *session.Session
	host        string
	dryRun, yes bool
	timeout     *time.Duration
}

func fluxAdoptCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{
		Use: "adopt", Short: "Take over from a running Flux, after a trial that shows what would change", Args: arguments(0, 0),
		Long: `Take over from a running Flux, after a trial that shows what would change.

The trial changes nothing of Flux's and no workload. The handover suspends Flux's objects in
all namespaces, and gives each a counterpart that has its objects and its Helm release.
If it is interrupted, run it again.`,
		Example: "  fairlead flux adopt --dry-run\n  fairlead flux adopt\n  fairlead flux adopt --undo",
	}
	a, flags := &adopter{s: s, timeout: timeoutFlag(cmd)}, cmd.Flags()
	flags.BoolVar(&a.dryRun, "dry-run", false, "Stop after the trial")
	flags.BoolVarP(&a.yes, "yes", "y", false, "Do not ask")
	undo := flags.Bool("undo", false, "Hand back to Flux")
	stopped := flags.Bool("flux-stopped", false, "Flux's controllers do not run, so do not wait for them to confirm a suspension")
	cmd.MarkFlagsMutuallyExclusive("undo", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("undo", "flux-stopped")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if s.NamespaceGiven() {
			return errors.New("this covers all namespaces, since Flux's objects refer to each other; leave --namespace out")
		}
		config, err := s.Config()
		if err != nil {
			return err
		}
		if a.Adoption, err = adoption.New(cmd.Context(), config); err != nil {
			return err
		}
		defer a.Close()
		if a.host, a.FluxStopped = config.Host, *stopped; *undo {
			return a.explain(a.undo(cmd.Context()))
		}
		return a.explain(a.adopt(cmd.Context()))
	}
	return cmd
}

// explain gives each cause of a refusal a line.
func (a *adopter) explain(err error) error {
	refusal, isRefusal := errors.AsType[adoption.Refusal](err)
	if !isRefusal {
		return err
	}
	for _, cause := range refusal {
		a.s.Notef("%s %s", markBad, session.OneLine(cause))
	}
	return fmt.Errorf("refused, for %s above", phrase.Count(len(refusal), "cause"))
}

func (a *adopter) run(ctx context.Context, steps ...adoption.Step) error {
	for _, step := range steps {
		if err := await(ctx, a.s, *a.timeout, step.Doing, func() (string, error) { return step.Advance(ctx) }); err != nil {
			return err
		}
		if step.Done != "" {
			succeed(a.s, step.Done)
		}
	}
	return nil
}

func (a *adopter) ask(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	return confirm(ctx, a.s, question, "nothing was changed; --yes skips the question")
}

func (a *adopter) adopt(ctx context.Context) error {
	if err := a.try(ctx); err != nil {
		return err
	}
	report := a.Report()
	printTrial(a.s, report)
	if err := report.Refusal(); err != nil || a.dryRun {
		return err
	}
	if !report.Finished {
		if err := a.ask(ctx, fmt.Sprintf("Hand %s over to Fairlead?", a.host)); err != nil {
			return err
		}
	}
	if err := a.run(ctx, a.Handover()...); err != nil {
		a.s.Notef("The handover is not complete. Run this again to go on, or with --undo to go back.")
		return err
	}
	outcome, err := a.Outcome(ctx)
	if err != nil {
		return err
	}
	return printOutcome(a.s, outcome)
}

// try leaves none of the trial's objects behind, if it can help it.
func (a *adopter) try(ctx context.Context) error {
	err := a.run(ctx, a.Trial()...)
	if err == nil {
		err = a.run(ctx, a.EndTrial())
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		if a.run(ctx, a.EndTrial()) != nil {
			a.s.Notef("Objects of the trial may be left. They apply nothing, and the next run removes them.")
		}
	}
	return err
}

func (a *adopter) undo(ctx context.Context) error {
	left, err := a.CheckUndo(ctx)
	if err != nil {
		return err
	}
	if err := a.ask(ctx, fmt.Sprintf("Hand %s back to Flux? Workloads and Helm releases stay.", a.host)); err != nil {
		return err
	}
	if err := a.run(ctx, a.Undo()...); err != nil {
		a.s.Notef("The undo is not complete. Run it again to go on.")
		return err
	}
	for _, name := range left {
		linesTo(a.s)(session.Yellow, "Flux's %s stays suspended, since its counterpart had been deleted. Deleting it deletes nothing else.", name)
	}
	return nil
}

func printTrial(s *session.Session, report adoption.Report) {
	line, counts, upgrades := linesTo(s), map[core.PlanAction]int{}, 0
	for _, finding := range report.Findings {
		if len(finding.Changes)+len(finding.Upgrade)+len(finding.Notes) == 0 {
			continue
		}
		line(session.Bold, "%s", finding.Object)
		if finding.Upgrade != "" {
			upgrades++
			line(session.Yellow, "^ new Helm revision: %s", shortHashes(finding.Upgrade))
		}
		printPlannedObjects(line, finding.Changes)
		for _, change := range finding.Changes {
			counts[change.Action]++
		}
		for _, note := range finding.Notes {
			line(session.Cyan, "# %s", session.OneLine(shortHashes(note)))
		}
		s.Printf("\n")
	}
	switch {
	case report.Finished:
		s.Printf("All of Flux's objects are handed over already.\n")
	case report.Resuming:
		s.Printf("A handover is under way, so there is no new trial.\n")
	default:
		s.Printf("%s of Flux's to take over. Besides owner labels: %d to create, %d to change, %d to recreate, %d to prune, %s.\n",
			phrase.Count(report.Objects, "object"), counts[core.PlanCreate], counts[core.PlanChange], counts[core.PlanRecreate], counts[core.PlanDelete],
			phrase.Count(upgrades, "new Helm revision"))
	}
}

func printOutcome(s *session.Session, outcome adoption.Outcome) error {
	line := linesTo(s)
	for _, note := range outcome.Notes {
		line(session.Cyan, "# %s", session.OneLine(shortHashes(note)))
	}
	s.Printf("\n")
	if len(outcome.Namespaces) > 0 {
		line(session.Yellow, "Never delete the namespace %s: it holds Fairlead's objects and their Secrets.", strings.Join(outcome.Namespaces, " or "))
	}
	s.Printf(`Flux's objects are suspended, so deleting them prunes and uninstalls nothing. Do not resume them by hand.
To go back:     fairlead flux adopt --undo
To remove Flux: flux uninstall --keep-namespace   (without that flag it deletes the namespace)
`)
	for _, problem := range outcome.Problems {
		s.Notef("%s %s", markBad, session.OneLine(shortHashes(problem)))
	}
	if len(outcome.Problems) > 0 {
		return fmt.Errorf("the cluster is handed over, with %s above to see to", phrase.Count(len(outcome.Problems), "problem"))
	}
	return nil
}
