package lifecycle

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Queues lets a process ask its own drivers for a pass, on news that no watch
// brings. The zero value is usable.
type Queues struct {
	byKind sync.Map
}

// Wake asks for a pass over one object. It does nothing while the kind is not driven, as on a standby.
func (q *Queues) Wake(kind string, name types.NamespacedName) {
	found, _ := q.byKind.Load(kind)
	if add, driven := found.(func(types.NamespacedName)); driven {
		add(name)
	}
}

func (q *Queues) offer(kind string, add func(types.NamespacedName)) {
	if q != nil {
		q.byKind.Store(kind, add)
	}
}
