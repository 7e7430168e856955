package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/view/diagnosis"
	"fairlead.dev/internal/view/model"
)

func suspendCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{
		Use: "suspend OBJECT", Short: "Stop reconciling an object",
		Example: `  fairlead suspend ks/shop --reason "database migration" --for 2h`,
	}
	reason := cmd.Flags().String("reason", "", "Why, for whoever looks next")
	length := cmd.Flags().Duration("for", 0, "Resume by itself after this long, such as 2h")
	return onTarget(s, cmd, func(ctx context.Context, t target) error {
		var until time.Time
		if cmd.Flags().Changed("for") {
			if *length <= 0 {
				return errors.New("--for must be a positive duration, such as 2h")
			}
			until = time.Now().Add(*length)
		}
		if err := t.client.Suspend(ctx, t.Ref, *reason, until); err != nil {
			return err
		}
		if until.IsZero() {
			succeed(s, "Suspended "+t.String())
		} else {
			succeed(s, "Suspended "+t.String()+" until "+until.UTC().Format(time.RFC3339))
		}
		return nil
	})
}

func resumeCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "resume OBJECT", Short: "End a suspension"}
	return onTarget(s, cmd, func(ctx context.Context, t target) error {
		if model.Summarize(t.live).Suspension == "" {
			succeed(s, t.String()+" is not suspended")
			return nil
		}
		if err := t.client.Resume(ctx, t.Ref); err != nil {
			return err
		}
		succeed(s, "Resumed "+t.String())
		return nil
	})
}

func reconcileCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "reconcile OBJECT", Short: "Reconcile an object now, and wait for the result"}
	withSource := cmd.Flags().Bool("with-source", false, "Have its source look for a new revision first")
	timeout := timeoutFlag(cmd)
	return onTarget(s, cmd, func(ctx context.Context, t target) error {
		if err := refuseSuspended(model.Summarize(t.live)); err != nil {
			return err
		}
		chain := []model.Ref{t.Ref}
		if *withSource {
			var err error
			if chain, err = sourcesFirst(ctx, t.client, t.live, map[model.Ref]bool{t.Ref: true}); err != nil {
				return err
			}
		}
		for _, ref := range chain {
			if err := reconcile(ctx, s, t.client, ref, *timeout); err != nil {
				return err
			}
		}
		return nil
	})
}

// sourcesFirst lists an object after all that it is made from, as far as Fairlead reconciles that.
func sourcesFirst(ctx context.Context, client *model.Client, obj *unstructured.Unstructured, seen map[model.Ref]bool) (chain []model.Ref, err error) {
	summary := model.Summarize(obj)
	summary.Source = diagnosis.SourceOf(obj)
	for _, ref := range summary.Sources() {
		if seen[ref] {
			continue
		}
		seen[ref] = true
		source, err := client.Get(ctx, ref)
		if err != nil {
			return nil, fmt.Errorf("reading its source: %w", err)
		}
		if model.Summarize(source).ThirdParty {
			continue
		}
		before, err := sourcesFirst(ctx, client, source, seen)
		if err != nil {
			return nil, err
		}
		chain = append(chain, before...)
	}
	return append(chain, summary.Ref), nil
}

func refuseSuspended(summary model.Summary) error {
	if summary.Suspension == "" {
		return nil
	}
	return fmt.Errorf("%s is suspended (%s); run \"%s\" first", summary.Ref, summary.Suspension, diagnosis.Command("resume", summary.Ref))
}

// reconcile asks for a reconcile, and fails unless the object comes out of it ready.
func reconcile(ctx context.Context, s *session.Session, client *model.Client, ref model.Ref, timeout time.Duration) error {
	if _, err := client.Reconcile(ctx, ref); err != nil {
		return err
	}
	var summary model.Summary
	err := await(ctx, s, timeout, "waiting for "+ref.String(), func() (string, error) {
		obj, err := client.Get(ctx, ref)
		if err != nil {
			return "", err
		}
		summary = model.Summarize(obj)
		switch status := model.StatusOf(obj); {
		case summary.State == model.StateSuspended:
			return "", refuseSuspended(summary)
		// Someone else's later request serves as well as ours.
		case status.LastHandledReconcileAt != obj.GetAnnotations()[core.ReconcileAnnotation] || status.ObservedGeneration < obj.GetGeneration():
			return `its controller has not answered ("fairlead check" shows whether it runs)`, nil
		case summary.State == model.StateWaiting:
			return "", fmt.Errorf("plan %s waits for approval; run \"%s\"", summary.PlanID, diagnosis.Command("approve", ref))
		case summary.State == model.StateFailing:
			return "", fmt.Errorf("%s fails: %s; run \"%s\"", ref, summary.Message, diagnosis.Command("why", ref))
		case summary.State != model.StateReady:
			return "it is not ready: " + summary.Message, nil
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	if summary.Revision == "" {
		succeed(s, ref.String()+" is ready")
	} else {
		succeed(s, ref.String()+" is ready at "+summary.Revision)
	}
	return nil
}
