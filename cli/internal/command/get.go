package command

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/view/model"
)

// settleTime gathers a burst of changes into one list.
const settleTime = 200 * time.Millisecond

// selection is what get and events were asked for. Empty fields of Ref match everything.
type selection struct {
	model.Ref
	client *model.Client
	kinds  []model.Kind
}

func selectObjects(ctx context.Context, s *session.Session, args []string, allNamespaces bool) (selection, error) {
	client, err := connect(s)
	if err != nil {
		return selection{}, err
	}
	chosen := selection{client: client, kinds: client.Kinds()}
	if !allNamespaces {
		chosen.Namespace = s.Namespace()
	}
	if len(args) == 0 || len(args) == 1 && args[0] == "all" {
		return chosen, nil
	}
	kind, kindErr := client.Kind(args[0])
	if kindErr == nil && len(args) == 1 {
		chosen.Kind, chosen.kinds = kind.Name, []model.Kind{kind}
		return chosen, nil
	}
	if allNamespaces {
		if len(args) == 1 && !strings.Contains(args[0], "/") {
			return chosen, kindErr
		}
		return chosen, errors.New("-A cannot be combined with a name; give its namespace with -n")
	}
	t, err := findTarget(ctx, s, args)
	if err != nil {
		if word := strings.ToLower(args[0]); len(args) == 1 && slices.ContainsFunc(chosen.kinds, func(k model.Kind) bool { return editDistance(word, k.Resource.Resource) <= 3 }) {
			return chosen, kindErr
		}
		return chosen, err
	}
	kind, err = client.Kind(t.Kind)
	return selection{Ref: t.Ref, client: client, kinds: []model.Kind{kind}}, err
}

func (c selection) list(ctx context.Context) ([]model.Summary, error) {
	summaries, err := c.client.List(ctx, c.Namespace, c.kinds...)
	return slices.DeleteFunc(summaries, func(s model.Summary) bool { return c.Name != "" && s.Name != c.Name }), err
}

func (c selection) noteEmpty(s *session.Session, what string) {
	if c.Namespace == "" {
		s.Notef("No %s found.", what)
	} else {
		s.Notef("No %s found in namespace %s; -A looks in all of them.", what, c.Namespace)
	}
}

// withNamespace drops a row's first cell, unless all namespaces are shown.
func (c selection) withNamespace(row ...string) []string {
	if c.Namespace != "" {
		return row[1:]
	}
	return row
}

func getCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{
		Use: "get [KIND | OBJECT]", Short: "List Fairlead's objects with their state, sync, health and revision",
		Example: "  fairlead get -A\n  fairlead get ks -w", Args: arguments(0, 2), ValidArgsFunction: completeObjects(s),
	}
	output := outputFlag(cmd)
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "Look in every namespace")
	watch := cmd.Flags().BoolP("watch", "w", false, "Go on to print each change")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen, err := selectObjects(cmd.Context(), s, args, *all)
		if err != nil {
			return err
		}
		if *watch {
			return watchObjects(cmd.Context(), s, chosen, output)
		}
		summaries, err := chosen.list(cmd.Context())
		if err != nil {
			return err
		}
		return output.print(s, items(summaries), func() {
			if len(summaries) == 0 {
				chosen.noteEmpty(s, "objects")
				return
			}
			newTable(s).print(chosen.rows(summaries, true)...)
		})
	}
	return cmd
}

func (c selection) rows(summaries []model.Summary, header bool) (rows [][]string) {
	if header {
		rows = append(rows, c.withNamespace("NAMESPACE", "NAME", "STATE", "SYNC", "HEALTH", "REVISION", "MESSAGE"))
	}
	for _, s := range summaries {
		message := s.Message
		switch {
		case s.State == model.StateWaiting:
			message = "plan " + s.PlanID + " waits for approval"
		case s.State == model.StateSuspended:
			message = s.Suspension
		case s.State == model.StateReady && s.Sync != "OutOfSync":
			message = ""
		}
		if s.HasUnfinishedRollout() && message != "" {
			message = "[" + string(s.Phase) + "] " + message
		}
		rows = append(rows, c.withNamespace(s.Namespace, strings.ToLower(s.Kind)+"/"+s.Name, string(s.State),
			cmp.Or(string(s.Sync), "-"), cmp.Or(string(s.Health), "-"), cmp.Or(s.Revision, "-"), message))
	}
	return rows
}

func watchObjects(ctx context.Context, s *session.Session, chosen selection, output *format) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	for _, kind := range chosen.kinds {
		go chosen.client.Follow(ctx, model.Scope{Resource: kind.Resource, Namespace: chosen.Namespace}, func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
	}
	lines, shown := newTable(s), map[model.Ref]string{}
	for first := true; ; first = false {
		summaries, err := chosen.list(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		news := chosen.news(shown, summaries)
		if *output == "" {
			lines.print(chosen.rows(news, first)...)
		} else if err := stream(s, output, news); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			time.Sleep(settleTime)
		}
	}
}

// news returns the objects whose row differs from the one shown, including those that are gone, and updates shown.
func (c selection) news(shown map[model.Ref]string, summaries []model.Summary) (news []model.Summary) {
	gone := maps.Clone(shown)
	for i, row := range c.rows(summaries, false) {
		ref, line := summaries[i].Ref, strings.Join(row, "\t")
		if delete(gone, ref); shown[ref] != line {
			shown[ref], news = line, append(news, summaries[i])
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(gone), model.Ref.Compare) {
		delete(shown, ref)
		news = append(news, model.Summary{Ref: ref, State: "Deleted"})
	}
	return news
}

func stream(s *session.Session, output *format, summaries []model.Summary) error {
	for _, summary := range summaries {
		if *output == "yaml" {
			s.Printf("---\n")
		}
		if err := output.print(s, summary, nil); err != nil {
			return err
		}
	}
	return nil
}
