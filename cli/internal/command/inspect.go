package command

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/view/model"
)

func treeCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "tree OBJECT", Short: "Show what an app has applied, down to the pods"}
	output := outputFlag(cmd)
	return onTarget(s, cmd, func(ctx context.Context, t target) error {
		if err := t.mustBeApp(); err != nil && t.Kind != "ArtifactGenerator" {
			return err
		}
		tree, err := t.client.Tree(ctx, t.Ref)
		if err != nil {
			return err
		}
		return output.print(s, tree, func() { newTable(s).print(treeRows(tree, "", "")...) })
	})
}

func treeRows(node model.Node, branch, indent string) [][]string {
	message := node.Message
	if node.Suspension != "" {
		message = strings.TrimSuffix("suspended: "+node.Suspension+"; "+message, "; ")
	}
	rows := [][]string{{branch + node.String(), string(node.Health), message}}
	for i, child := range node.Children {
		if i == len(node.Children)-1 {
			rows = append(rows, treeRows(child, indent+"└─ ", indent+"   ")...)
		} else {
			rows = append(rows, treeRows(child, indent+"├─ ", indent+"│  ")...)
		}
	}
	return rows
}

func eventsCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{
		Use: "events [KIND | OBJECT]", Short: "List the events of Fairlead's objects, oldest first",
		Args: arguments(0, 2), ValidArgsFunction: completeObjects(s),
	}
	output := outputFlag(cmd)
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "Look in every namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen, err := selectObjects(cmd.Context(), s, args, *all)
		if err != nil {
			return err
		}
		events, err := chosen.client.Events(cmd.Context(), chosen.Ref)
		if err != nil {
			return err
		}
		return output.print(s, items(events), func() {
			if len(events) == 0 {
				chosen.noteEmpty(s, "events")
				return
			}
			rows := [][]string{chosen.withNamespace("NAMESPACE", "AGE", "TYPE", "REASON", "OBJECT", "MESSAGE")}
			for _, e := range events {
				if e.Count > 1 {
					e.Message += fmt.Sprintf(" (%d times)", e.Count)
				}
				rows = append(rows, chosen.withNamespace(e.Object.Namespace, age(e.Time), e.Type, e.Reason, strings.ToLower(e.Object.Kind)+"/"+e.Object.Name, e.Message))
			}
			newTable(s).print(rows...)
		})
	}
	return cmd
}

type history struct {
	Changes  []core.Change     `json:"changes"`
	Releases []helmv1.Snapshot `json:"releases,omitempty"`
}

func historyCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "history OBJECT", Short: "List an app's last changes, newest first"}
	output := outputFlag(cmd)
	return onTarget(s, cmd, func(_ context.Context, t target) error {
		if err := t.mustBeApp(); err != nil {
			return err
		}
		status := model.StatusOf(t.live)
		past := history{Changes: append([]core.Change{}, status.Changes...), Releases: status.History}
		return output.print(s, past, func() { past.print(s) })
	})
}

func (h history) print(s *session.Session) {
	rows := [][]string{{"AGE", "REVISION", "OUTCOME", "TOOK", "PLAN"}}
	for _, change := range h.Changes {
		took := "-"
		if change.Duration != nil {
			took = change.Duration.Round(time.Second).String()
		}
		rows = append(rows, []string{age(change.Time.Time), change.Revision, string(change.Outcome), took, cmp.Or(change.Plan, "-")})
	}
	if len(h.Changes) == 0 {
		s.Notef("No changes yet.")
	} else {
		newTable(s).print(rows...)
	}
	if len(h.Releases) == 0 {
		return
	}
	rows = [][]string{{"AGE", "RELEASE", "CHART", "STATUS", "ACTION"}}
	for _, r := range h.Releases {
		rows = append(rows, []string{age(r.LastDeployed.Time), r.Name + ".v" + strconv.Itoa(r.Version), r.ChartName + " " + r.ChartVersion, r.Status, cmp.Or(string(r.Action), "-")})
	}
	s.Printf("\n")
	newTable(s).print(rows...)
}
