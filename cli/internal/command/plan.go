package command

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/internal/view/diagnosis"
	"fairlead.dev/internal/view/model"
)

func planCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "plan OBJECT", Short: "Show the plan that waits for approval"}
	output := outputFlag(cmd)
	return onTarget(s, cmd, func(ctx context.Context, t target) error {
		if err := t.mustBeApp(); err != nil {
			return err
		}
		// If the rest of a truncated plan cannot be read, its first part is still shown.
		plan, readErr := t.client.Plan(ctx, t.live)
		return errors.Join(readErr, output.print(s, plan, func() {
			if plan == nil {
				s.Printf("No plan waits for %s.\n", session.OneLine(model.WithFailure(t.live)))
				return
			}
			printPlan(s, model.Summarize(t.live), plan)
			if !plan.Approved {
				s.Printf("To carry it out: %s %s\n", diagnosis.Command("approve", t.Ref), session.OneLine(plan.ID))
			}
		}))
	})
}

const obstacleFormat = "It cannot go yet, and then goes only if it is still the same plan: %s"

var planID = regexp.MustCompile(`^p[0-9a-f]{11}$`)

// splitPlanID tells OBJECT PLAN from KIND NAME.
func splitPlanID(args []string) (object []string, id string) {
	if last := len(args) - 1; last == 2 || last == 1 && (planID.MatchString(args[1]) || strings.Contains(args[0], "/")) {
		return args[:last], args[last]
	}
	return args, ""
}

func approveCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use: "approve OBJECT [PLAN]", Short: "Approve a plan; without its id, show it and ask",
		Args: arguments(1, 3), ValidArgsFunction: completeObjects(s),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			args, id := splitPlanID(args)
			t, err := findTarget(ctx, s, args)
			if err != nil {
				return err
			}
			if err := t.mustBeApp(); err != nil {
				return err
			}
			if id == "" {
				plan, err := t.client.Plan(ctx, t.live)
				if err != nil {
					return fmt.Errorf("%w; to approve it all the same, add its id", err)
				}
				if plan == nil {
					return fmt.Errorf("no plan waits for %s; if you expect one, run \"%s\"", model.WithFailure(t.live), diagnosis.Command("why", t.Ref))
				}
				printPlan(s, model.Summarize(t.live), plan)
				id = plan.ID
				if err := confirm(ctx, s, "Approve this plan?", "nothing was approved; to approve without the question, add the id "+id); err != nil {
					return err
				}
			}
			if err := t.client.Approve(ctx, t.Ref, id); err != nil {
				return err
			}
			succeed(s, fmt.Sprintf("Approved plan %s of %s", id, t.Ref))
			if obstacle := model.Summarize(t.live).PlanObstacle; obstacle != "" {
				s.Notef(obstacleFormat, session.OneLine(obstacle))
			}
			return nil
		},
	}
}

var actionStyles = map[core.PlanAction]struct {
	sign   string
	colour session.Colour
}{
	core.PlanCreate: {"+ create  ", session.Green}, core.PlanChange: {"~ change  ", session.Yellow},
	core.PlanRecreate: {"! recreate", session.Red}, core.PlanDelete: {"- delete  ", session.Red},
}

var diffColours = map[byte]session.Colour{'+': session.Green, '-': session.Red, '@': session.Faint}

// linePrinter prints one line that may hold text from the cluster.
type linePrinter func(colour session.Colour, format string, args ...any)

func linesTo(s *session.Session) linePrinter {
	return func(colour session.Colour, format string, args ...any) {
		s.Printf("%s\n", s.Paint(colour, session.Printable(fmt.Sprintf(format, args...))))
	}
}

func printPlan(s *session.Session, app model.Summary, plan *core.Plan) {
	line := linesTo(s)
	line(session.Bold, "Plan %s of %s at %s", plan.ID, app.Ref, shortHashes(plan.Revision))
	if plan.Approved {
		line(session.Plain, "It is approved, and being carried out.")
	} else {
		line(session.Plain, "It waits because %s.", plan.Reason)
	}
	if plan.ScheduledAt != nil {
		line(session.Plain, "It goes by itself at %s.", plan.ScheduledAt.UTC().Format(time.RFC3339))
	}
	if app.PlanObstacle != "" {
		line(session.Yellow, obstacleFormat, session.OneLine(app.PlanObstacle))
	}
	s.Printf("\n")
	printPlannedObjects(line, plan.Objects)
	n := plan.Counts
	if unlisted := n.Create + n.Change + n.Recreate + n.Delete - len(plan.Objects); unlisted > 0 {
		line(session.Faint, "and %s", phrase.Count(unlisted, "more object"))
	}
	line(session.Plain, "\n%d to create, %d to change, %d to recreate, %d to delete.", n.Create, n.Change, n.Recreate, n.Delete)
}

func printPlannedObjects(line linePrinter, objects []core.PlannedObject) {
	for _, object := range objects {
		style, name := actionStyles[object.Action], model.Ref{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}.String()
		if object.Via != "" {
			name += " (with " + object.Via + ")"
		}
		line(style.colour, "%s %s", style.sign, name)
		if object.Note != "" {
			line(session.Cyan, "    # %s", session.OneLine(object.Note))
		}
		for _, text := range diff.Lines(object.UnifiedDiff) {
			line(diffColours[text[0]], "    %s", text)
		}
		if object.OmittedLines > 0 {
			line(session.Faint, "    and %s", phrase.Count(object.OmittedLines, "more line"))
		}
		if object.Problem != "" {
			line(session.Red, "    refused in a dry run: %s", object.Problem)
		}
	}
}
