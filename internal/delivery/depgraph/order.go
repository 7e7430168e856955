package depgraph

import (
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/manifest"
)

// Order says in which turns a parent writes its children, and the ConfigMaps and Secrets of their settings. A
// dependency's new settings are then in place before a dependant sees its own, and so the dependant knows to wait.
type Order map[Ref]int

// OrderOf orders the Kustomizations and HelmReleases of one parent. It is empty if none depends on another.
func OrderOf(children []*unstructured.Unstructured) Order {
	nodes := make(map[Ref]*Node, len(children))
	for _, child := range children {
		node := project(child.DeepCopy())
		nodes[node.Ref] = node
	}
	depths := map[Ref]int{}
	order, ordered := Order{}, false
	for ref, node := range nodes {
		depth := depthOf(node, nodes, depths)
		order[ref], ordered = 2*depth+1, ordered || depth > 0
		for _, input := range node.inputs {
			if turn, shared := order[input]; !shared || 2*depth < turn {
				order[input] = 2 * depth
			}
		}
	}
	if !ordered {
		return nil
	}
	return order
}

// depthOf is the length of the longest chain of dependencies below node.
func depthOf(node *Node, nodes map[Ref]*Node, depths map[Ref]int) int {
	if depth, known := depths[node.Ref]; known {
		return depth
	}
	// This ends the walk round a cycle, whose members get some order.
	depths[node.Ref] = 0
	depth := 0
	for _, ref := range node.DependsOn {
		if dependency := nodes[ref]; dependency != nil {
			depth = max(depth, depthOf(dependency, nodes, depths)+1)
		}
	}
	depths[node.Ref] = depth
	return depth
}

// LastTurn is that of the objects which an Order does not cover.
const LastTurn = math.MaxInt

// Turn returns when an object is written. Turn 0 has the ConfigMaps and Secrets that need not wait for any child.
func (o Order) Turn(id manifest.ID) int {
	if turn, found := o[Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}]; found && Orders(id) {
		return turn
	}
	return LastTurn
}

// Orders reports whether an Order can cover objects of a kind.
func Orders(id manifest.ID) bool {
	_, isInput := inputResources[id.Kind]
	return isInput && id.Group == "" || Spans(id.GroupKind())
}
