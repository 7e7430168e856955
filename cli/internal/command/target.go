package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/internal/view/model"
)

// target is the Fairlead object that a command was given.
type target struct {
	model.Ref
	client *model.Client
	live   *unstructured.Unstructured
}

func connect(s *session.Session) (*model.Client, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	return model.New(config)
}

// onTarget makes cmd a command that takes one object.
func onTarget(s *session.Session, cmd *cobra.Command, run func(context.Context, target) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arguments(1, 2), completeObjects(s)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := findTarget(cmd.Context(), s, args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), t)
	}
	return cmd
}

// parseRef reads NAME, KIND NAME, KIND/NAME, or KIND/NAMESPACE/NAME as messages spell it.
func parseRef(args []string, namespace string) (model.Ref, error) {
	switch parts := strings.Split(strings.Join(args, "/"), "/"); {
	case slices.Contains(parts, "") || len(args) > 1 && len(parts) > 2:
	case len(parts) == 1:
		return model.Ref{Namespace: namespace, Name: parts[0]}, nil
	case len(parts) == 2:
		return model.Ref{Kind: parts[0], Namespace: namespace, Name: parts[1]}, nil
	case len(parts) == 3:
		return model.Ref{Kind: parts[0], Namespace: parts[1], Name: parts[2]}, nil
	}
	return model.Ref{}, fmt.Errorf("%q does not name one object; write KIND/NAME, such as kustomization/shop", strings.Join(args, " "))
}

func findTarget(ctx context.Context, s *session.Session, args []string) (target, error) {
	ref, err := parseRef(args, s.Namespace())
	if err != nil {
		return target{}, err
	}
	client, err := connect(s)
	if err != nil {
		return target{}, err
	}
	if ref.Kind == "" {
		if ref, err = findByName(ctx, client, ref); err != nil {
			return target{}, err
		}
	}
	kind, err := client.Kind(ref.Kind)
	if err != nil {
		return target{}, err
	}
	ref.Kind = kind.Name
	live, err := client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		err = notFound(ctx, client, ref, kind)
	}
	return target{Ref: ref, client: client, live: live}, err
}

// findByName prefers an app to its source, which often shares its name.
func findByName(ctx context.Context, client *model.Client, ref model.Ref) (model.Ref, error) {
	all, err := client.List(ctx, ref.Namespace)
	if err != nil {
		return ref, err
	}
	matches := slices.DeleteFunc(all, func(s model.Summary) bool { return s.Name != ref.Name })
	if slices.ContainsFunc(matches, model.Summary.IsApp) {
		matches = slices.DeleteFunc(matches, func(s model.Summary) bool { return !s.IsApp() })
	}
	switch len(matches) {
	case 0:
		return ref, notFound(ctx, client, ref)
	case 1:
		return matches[0].Ref, nil
	}
	return ref, fmt.Errorf("%q can mean %s; write KIND/NAME", ref.Name, strings.Join(phrase.Strings(matches), " or "))
}

// notFound suggests the object with the nearest name, wherever the user may look.
func notFound(ctx context.Context, client *model.Client, ref model.Ref, kinds ...model.Kind) error {
	others, err := client.List(ctx, "", kinds...)
	if err != nil {
		others, _ = client.List(ctx, ref.Namespace, kinds...)
	}
	advice, best := `"fairlead get -A" lists what there is`, 2*min(3, len(ref.Name)/2+1)
	found := false
	for _, other := range others {
		score := 2 * editDistance(ref.Name, other.Name)
		if other.Namespace != ref.Namespace {
			score++
		}
		// A bare name would mean the app, not its source.
		if score < best || score == best && found && other.IsApp() {
			found = true
			advice, best = fmt.Sprintf("did you mean %s/%s -n %s?", strings.ToLower(other.Kind), other.Name, other.Namespace), score
		}
	}
	if ref.Kind == "" {
		ref.Kind = "Fairlead object"
	}
	return fmt.Errorf("there is no %s %q in namespace %s; %s", ref.Kind, ref.Name, ref.Namespace, advice)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func (t target) mustBeApp() error {
	if t.IsApp() {
		return nil
	}
	article := "a"
	if strings.ContainsAny(t.Kind[:1], "AEIO") {
		article = "an"
	}
	return fmt.Errorf("%s %s applies nothing; name a Kustomization or a HelmRelease", article, t.Kind)
}
