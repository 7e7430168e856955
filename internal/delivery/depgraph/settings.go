package depgraph

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
)

// An app's settings are its spec, and the ConfigMaps and Secrets of its variables or values. When they change for
// an app and its dependency at once, the dependency is still Ready for the old ones, and no revision tells so.

// SettingsID identifies settings, and reveals no value. versions are those of the ConfigMaps and
// Secrets in the order of the spec, with an empty one for an optional object that is missing.
func SettingsID(generation int64, versions []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q", generation, versions))
	return fmt.Sprintf("%x", sum[:8])
}

var inputResources = map[string]schema.GroupVersionResource{
	"ConfigMap": {Version: "v1", Resource: "configmaps"},
	"Secret":    {Version: "v1", Resource: "secrets"},
}

// hasNewSettings is false for a first install, which has no old settings to stay on.
func (d Dependant) hasNewSettings() bool {
	status := d.Object.Delivery()
	return d.Settings != "" && d.Settings != status.ReadySettings && status.Inventory != nil && len(status.Inventory.Entries) > 0
}

// awaitSettings names the dependencies that have yet to become Ready with their present settings.
func (g *Graph) awaitSettings(ctx context.Context, sub *watch.Subscriber, dependant Dependant) (waits []string, _ error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(dependant.Object)
	if err != nil {
		return nil, err
	}
	content["kind"] = dependant.Kind
	self := project(&unstructured.Unstructured{Object: content})
	nodes := map[Ref]*Node{}
	if err := g.collect(ctx, sub, self, nodes); err != nil {
		return nil, err
	}
	ahead := goFirst(self, nodes)

	// A change can wait long for approval, and must cost no requests meanwhile.
	key := confirmation(dependant.Settings)
	for _, node := range ahead {
		key += confirmation(" " + node.version)
	}
	confirmed := watch.Hold(sub, key, func() (*bool, func()) { return new(bool), func() {} })
	if *confirmed {
		return nil, nil
	}
	for _, watched := range ahead {
		node, settings, err := g.readSettings(ctx, watched.Ref)
		if err != nil {
			return nil, fmt.Errorf("reading the dependency %s: %w", watched.Ref, err)
		}
		if cause := judgeSettings(self, node, settings); cause != "" {
			waits = append(waits, describeWait(watched.Ref, node, cause))
		}
	}
	*confirmed = len(waits) == 0
	return waits, nil
}

// confirmation is the key under which a subscriber remembers that the server was asked.
type confirmation string

// collect adds all that from waits for, at any remove, to nodes. One that does not exist is nil.
func (g *Graph) collect(ctx context.Context, sub *watch.Subscriber, from *Node, nodes map[Ref]*Node) error {
	for _, ref := range from.waitsFor() {
		if _, known := nodes[ref]; known || !g.tenancy.Allows(from.Namespace, ref.Namespace) {
			continue
		}
		node, err := g.Node(ctx, sub, ref)
		if nodes[ref] = node; node != nil {
			err = g.collect(ctx, sub, node, nodes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// goFirst returns the nodes whose settings have to be Ready before self applies new ones: its
// dependencies, and those further up the chain that the same change may have reached.
func goFirst(self *Node, nodes map[Ref]*Node) (first []*Node) {
	for _, ref := range reachable(self, nodes, func(n *Node) []Ref { return n.ordered }) {
		node := nodes[ref]
		if node == nil || !slices.Contains(self.ordered, ref) && !self.isRelated(node) {
			continue
		}
		// One that is Ready only after self, such as a parent that waits for its children, could never go first.
		if !slices.Contains(reachable(node, nodes, func(n *Node) []Ref { return n.waitsFor() }), self.Ref) {
			first = append(first, node)
		}
	}
	return first
}

// reachable lists all that edges lead to from start, nearest first.
func reachable(start *Node, nodes map[Ref]*Node, edges func(*Node) []Ref) (found []Ref) {
	seen := map[Ref]bool{}
	for next := slices.Clone(edges(start)); len(next) > 0; next = next[1:] {
		if ref := next[0]; !seen[ref] {
			seen[ref], found = true, append(found, ref)
			if node := nodes[ref]; node != nil {
				next = append(next, edges(node)...)
			}
		}
	}
	return found
}

// isRelated reports whether one change can reach the settings of both nodes.
func (n *Node) isRelated(other *Node) bool {
	return n.parent.Name != "" && n.parent == other.parent ||
		slices.ContainsFunc(n.inputs, func(input Ref) bool { return slices.Contains(other.inputs, input) })
}

// judgeSettings says why self has to wait for node, whose present settings have the given id, or returns "".
func judgeSettings(self, node *Node, settings string) string {
	direct := node != nil && slices.Contains(self.ordered, node.Ref)
	switch {
	case node == nil:
		return "does not exist"
	case direct && node.notReady != "":
		return node.notReady
	case node.readySettings == "" && !self.isRelated(node):
		// The status is from before this was recorded, and nothing suggests that the change concerns it.
		return ""
	case node.readySettings != settings:
		return "has not become ready with its latest spec, ConfigMaps and Secrets yet"
	case direct && self.isRelated(node) && (node.Suspended || node.unobserved):
		return "does not follow the health of its objects"
	}
	return ""
}

// readSettings asks the server. The watch that has told the dependant of its new settings
// may be ahead of those on its dependency. The node is nil if there is none.
func (g *Graph) readSettings(ctx context.Context, ref Ref) (node *Node, settings string, _ error) {
	live, err := g.clients.Dynamic.Resource(resources[ref.Kind]).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	node = project(live)
	versions := make([]string, len(node.inputs))
	for i, input := range node.inputs {
		found, err := g.clients.Metadata.Resource(inputResources[input.Kind]).Namespace(input.Namespace).Get(ctx, input.Name, metav1.GetOptions{})
		if err == nil {
			versions[i] = refs.VersionOf(found)
		} else if !apierrors.IsNotFound(err) {
			return nil, "", err
		}
	}
	return node, SettingsID(live.GetGeneration(), versions), nil
}
