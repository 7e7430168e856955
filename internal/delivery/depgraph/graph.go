// Package depgraph is the one dependsOn graph over Kustomizations and
// HelmReleases. It follows both kinds by watch, whether or not their CRDs or
// controllers are installed, and wakes whoever waits on a node.
package depgraph

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/cel"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/internal/text/phrase"
)

// Graph reads nodes from the controller's own cluster.
type Graph struct {
	clients watch.Clients
	pool    *watch.Pool[*Node]
	sources *sources.Reader
	tenancy cluster.Tenancy
}

// New returns a Graph. It starts a watch only when asked about a kind.
func New(clients watch.Clients, reader *sources.Reader, tenancy cluster.Tenancy) *Graph {
	return &Graph{clients: clients, sources: reader, tenancy: tenancy, pool: watch.NewPool(clients, project, func(before, after *Node) (bool, time.Duration) {
		return !bytes.Equal(before.json, after.json), 0
	})}
}

// Node returns a node, or nil if there is none, and wakes sub when that changes.
func (g *Graph) Node(ctx context.Context, sub *watch.Subscriber, ref Ref) (*Node, error) {
	feed := g.pool.Feed(ctx, sub, watch.Scope{Resource: resources[ref.Kind]})
	view, err := feed.Get(sub, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})
	if errors.Is(err, watch.ErrNotServed) {
		return nil, nil
	}
	return view.Item, err
}

// Dependant is an object that wants to apply a change.
type Dependant struct {
	Kind      string
	Object    core.Deliverer
	DependsOn []core.Dependency
	// Source and Artifact are what it wants to apply. Without a revision, any revision of a dependency will do.
	Source   sources.Ref
	Artifact core.Artifact
	// Settings is the SettingsID of what it wants to apply them with, or empty if that is not known.
	Settings string
}

// Ref names the dependant.
func (d Dependant) Ref() Ref {
	return Ref{Kind: d.Kind, Namespace: d.Object.GetNamespace(), Name: d.Object.GetName()}
}

// Validate returns a terminal error for a dependency that is forbidden or part of a cycle.
func (g *Graph) Validate(ctx context.Context, sub *watch.Subscriber, self Dependant) error {
	for _, ref := range self.dependencies() {
		if err := g.tenancy.CheckReference(self.Object.GetNamespace(), ref.Kind, ref.Namespace, ref.Name); err != nil {
			return err
		}
	}
	path, err := g.pathTo(ctx, sub, self.Ref(), self.dependencies(), map[Ref]bool{})
	if path == nil || err != nil {
		return err
	}
	cycle := strings.Join(phrase.Strings(append([]Ref{self.Ref()}, path...)), " -> ")
	return errclass.Terminal(core.DependencyCycleReason, fmt.Errorf("dependency cycle: %s", cycle))
}

func (d Dependant) dependencies() []Ref {
	refs := make([]Ref, len(d.DependsOn))
	for i, dependency := range d.DependsOn {
		refs[i] = d.Ref().Resolve(dependency)
	}
	return refs
}

// pathTo returns a chain of dependencies from one of starts to goal, or nil.
func (g *Graph) pathTo(ctx context.Context, sub *watch.Subscriber, goal Ref, starts []Ref, visited map[Ref]bool) ([]Ref, error) {
	for _, ref := range starts {
		if ref == goal {
			return []Ref{ref}, nil
		}
		if visited[ref] || !g.tenancy.Allows(goal.Namespace, ref.Namespace) {
			continue
		}
		visited[ref] = true
		node, err := g.Node(ctx, sub, ref)
		if err != nil {
			return nil, err
		}
		if node == nil {
			continue
		}
		if rest, err := g.pathTo(ctx, sub, goal, node.DependsOn, visited); rest != nil || err != nil {
			return append([]Ref{ref}, rest...), err
		}
	}
	return nil, nil
}

// ReadyExprs are the compiled readyExpr of each dependency, or nil where there is none.
type ReadyExprs []*cel.Condition

// CompileReadyExprs checks and compiles the expressions of dependencies.
func CompileReadyExprs(dependencies []core.Dependency) (ReadyExprs, error) {
	compiled := make(ReadyExprs, len(dependencies))
	for i, dependency := range dependencies {
		if dependency.ReadyExpr == "" {
			continue
		}
		var err error
		if compiled[i], err = cel.Compile(dependency.ReadyExpr, "dep", "self"); err != nil {
			return nil, fmt.Errorf("dependsOn[%d].readyExpr is not a valid CEL expression: %w", i, err)
		}
	}
	return compiled, nil
}

// Await returns a waiting error that names each dependency which is not ready.
func (g *Graph) Await(ctx context.Context, sub *watch.Subscriber, self Dependant, exprs ReadyExprs) error {
	var waits []string
	for i, ref := range self.dependencies() {
		node, err := g.Node(ctx, sub, ref)
		if err != nil {
			return err
		}
		var cause string
		switch {
		case node == nil:
			cause = "does not exist"
		case exprs[i] != nil:
			cause = judgeByExpression(node, self, exprs[i])
		default:
			if cause = judge(node, self); cause == "" {
				cause = g.judgeAcrossArtifacts(ctx, sub, node, self)
			}
		}
		if cause != "" {
			waits = append(waits, describeWait(ref, node, cause))
		}
	}
	if len(waits) == 0 && len(self.DependsOn) > 0 && self.hasNewSettings() {
		var err error
		if waits, err = g.awaitSettings(ctx, sub, self); err != nil {
			return err
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return errclass.Wait(meta.DependencyNotReadyReason, errors.New("waiting for dependency "+strings.Join(waits, ", and for ")))
}

func describeWait(ref Ref, node *Node, cause string) string {
	if node != nil && node.Suspended {
		cause += " and is suspended"
	}
	return fmt.Sprintf("%s, which %s", ref, cause)
}

func judge(node *Node, self Dependant) string {
	if node.notReady == "" && node.source == self.Source && self.Artifact.Revision != "" && !node.hasApplied(self.Artifact) {
		return "has not applied revision " + self.Artifact.Revision + " yet"
	}
	return node.notReady
}

// judgeAcrossArtifacts keeps the order of one commit that a generator has spread over several sources.
func (g *Graph) judgeAcrossArtifacts(ctx context.Context, sub *watch.Subscriber, node *Node, self Dependant) string {
	kinds := []string{node.source.Kind, self.Source.Kind}
	// A release does not record the revision of a HelmChart.
	if node.source == self.Source || self.Artifact.Revision == "" || !slices.Contains(kinds, sourcev1.ExternalArtifactKind) || node.source.Kind == sourcev1.HelmChartKind {
		return ""
	}
	own, ownErr := g.sources.Get(ctx, sub, self.Source)
	theirs, err := g.sources.Get(ctx, sub, node.source)
	if ownErr != nil || err != nil || !theirs.IsRelated(own) {
		return ""
	}
	if ahead := g.sources.Ahead(ctx, sub, theirs, own); len(ahead) > 0 {
		return fmt.Sprintf("has no artifact of revision %s from %s yet", ahead[0].Artifact.Revision, theirs.Generated.Generator)
	}
	if theirs.Generated != nil && theirs.Generated.Pending != nil {
		return "has a change waiting in the suspended " + theirs.Ref.String()
	}
	if !node.hasApplied(theirs.Artifact) {
		return "has not applied revision " + theirs.Artifact.Revision + " yet"
	}
	return ""
}

func judgeByExpression(node *Node, self Dependant, condition *cel.Condition) string {
	var dep map[string]any
	own, err := runtime.DefaultUnstructuredConverter.ToUnstructured(self.Object)
	if err = errors.Join(err, node.Decode(&dep)); err != nil {
		return "cannot be read: " + err.Error()
	}
	switch ready, err := condition.Holds(map[string]any{"dep": dep, "self": own}); {
	case err != nil:
		return "cannot be judged by readyExpr yet: " + err.Error()
	case !ready:
		return "does not meet readyExpr"
	}
	return ""
}

// dependants returns the nodes that depend directly on self, leaving out those
// that self depends on, directly or not. Any change of a node wakes sub.
func (g *Graph) dependants(ctx context.Context, sub *watch.Subscriber, self Dependant) ([]*Node, error) {
	var dependants []*Node
	for _, resource := range resources {
		nodes, err := g.pool.Feed(ctx, sub, watch.Scope{Resource: resource}).All(sub)
		if err != nil && !errors.Is(err, watch.ErrNotServed) {
			return nil, err
		}
		for _, node := range nodes {
			if !node.dependsOn(self.Ref()) || !g.tenancy.Allows(node.Namespace, self.Ref().Namespace) {
				continue
			}
			cycle, err := g.pathTo(ctx, sub, node.Ref, self.dependencies(), map[Ref]bool{})
			if err != nil {
				return nil, err
			}
			if cycle == nil {
				dependants = append(dependants, node)
			}
		}
	}
	slices.SortFunc(dependants, func(a, b *Node) int { return strings.Compare(a.String(), b.String()) })
	return dependants, nil
}
