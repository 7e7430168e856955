package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
)

// The Secret is installed empty, since the right to create one could not be limited to a name.
const keySecret, keyEntry = "fairlead-replica-key", "key"

// portName is that of the container port where a pod serves its store.
const portName = "artifacts"

// members is immutable.
type members struct {
	// peers are the addresses of the other pods that are Ready.
	peers sets.Set[string]
	// key opens a store's listing.
	key []byte
}

func newPodPool(clients watch.Clients) *watch.Pool[string] {
	return watch.NewPool(clients, addressOf, func(before, after string) (bool, time.Duration) { return before != after, 0 })
}

// addressOf is empty unless the pod is Ready. The IP of one that has ended may be a stranger's by now.
func addressOf(obj *unstructured.Unstructured) string {
	var pod corev1.Pod
	if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &pod) != nil || pod.Status.PodIP == "" ||
		!slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
		return ""
	}
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == portName {
				return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port.ContainerPort)))
			}
		}
	}
	return ""
}

// readMembers keeps what it knew of any part that it cannot read.
func (s *Set) readMembers(ctx context.Context, sub *watch.Subscriber) error {
	var next members
	if known := s.members.Load(); known != nil {
		next = *known
	}
	scope := watch.Scope{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespace: s.process.Namespace, LabelSelector: s.Selector}
	pods, podsErr := s.pods.Feed(ctx, sub, scope).All(sub)
	if podsErr == nil {
		next.peers = sets.New[string]()
		for name, address := range pods {
			if address != "" && name.Name != s.Self {
				next.peers.Insert(address)
			}
		}
	}
	key, keyErr := s.readKey(ctx, sub)
	if keyErr == nil {
		next.key = key
	}
	s.members.Store(&next)
	return errors.Join(podsErr, keyErr)
}

// readKey fills the Secret if it is empty. Of pods that do so at once the last one wins, and the watch tells the others.
func (s *Set) readKey(ctx context.Context, sub *watch.Subscriber) ([]byte, error) {
	secret, err := s.process.Refs.Secret(ctx, sub, s.process.Namespace, keySecret)
	if key := secret.Entries[keyEntry]; err != nil || len(key) > 0 {
		return key, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	key := rand.Text()
	_, err = s.process.Clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(s.process.Namespace).Patch(ctx,
		keySecret, types.MergePatchType, fmt.Appendf(nil, `{"stringData":{%q:%q}}`, keyEntry, key), metav1.PatchOptions{FieldManager: core.LifecycleFieldManager})
	if err != nil {
		return nil, fmt.Errorf("filling Secret %s: %w", keySecret, err)
	}
	return []byte(key), nil
}
