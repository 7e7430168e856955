package main

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/internal/testing/testenv"
)

// relay is a second address of an API server, which a test can cut off.
type relay struct {
	url string
	// refused counts the connections that were dropped while it was cut off.
	refused atomic.Int32

	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

func startRelay(t *testing.T, server string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{url: "https://" + listener.Addr().String()}
	t.Cleanup(func() {
		check(t, listener.Close())
		r.cut(true)
	})
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			r.forward(front, strings.TrimPrefix(server, "https://"))
		}
	}()
	return r
}

func (r *relay) forward(front net.Conn, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isCut {
		if back, err := net.Dial("tcp", address); err == nil {
			r.open = append(r.open, front, back)
			go func() { _, _ = io.Copy(front, back) }()
			go func() { _, _ = io.Copy(back, front) }()
			return
		}
	}
	r.refused.Add(1)
	_ = front.Close()
}

func (r *relay) cut(isCut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.isCut, r.open = isCut, nil
}

// relayed puts a kubeconfig into a Secret, with the address of a new relay.
func (p remoteProject) relayed(secret, kubeconfig string) *relay {
	p.t.Helper()
	r := startRelay(p.t, p.remote.Config.Host)
	p.Apply(secretWith(secret, "value", strings.Replace(kubeconfig, p.remote.Config.Host, r.url, 1)))
	return r
}

func (p remoteProject) leavesTheOldClusterBehind() {
	p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("hub-only", "1"), "edge/a.yaml": configMap("edge", "1")})
	p.deploy("app", "")

	p.declare("app", toRemote+"\npath: ./edge\ndependsOn: [{name: never}]")
	p.await("app", failing(meta.DependencyNotReadyReason))
	p.AwaitEvent("app", "Warning Orphaned", "the controller's own cluster", "ConfigMap/"+p.ns+"/hub-only")
	p.reconcileNow("app")
	p.awaitRemote("ConfigMap/hub-only", "kind", "<absent>")

	p.declare("app", toRemote+"\npath: ./edge")
	ks := p.await("app", p.applied, synced, inventorySize(1))
	if cluster := ks.Status.Inventory.Cluster; cluster == nil || cluster.Host != p.remote.Config.Host || cluster.UID == "" {
		p.t.Errorf("the inventory is about %+v", cluster)
	}
	p.Live("ConfigMap/hub-only")
}

func (p remoteProject) makesANewPlanForAnotherCluster() {
	p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", manual)
	id := p.awaitNewestPlan("app").ID
	p.declare("app", manual+toRemote)
	p.approve("app", id)
	p.await("app", outOfSync("AwaitingApproval", "stale"))
	p.awaitRemote("ConfigMap/a", "kind", "<absent>")
}

func (p remoteProject) isKnownUnderAnotherAddress() {
	kubeconfig := p.useAdministrator("hub")
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1"), "rival/a.yaml": configMap("a", "2")})
	p.deploy("app", toRemote)
	p.relayed("alias", kubeconfig)
	p.declare("rival", "kubeConfig: {secretRef: {name: alias}}")
	p.await("rival", failing("OwnershipConflict"))

	// The inventory goes along to the new address.
	p.suspend("app")
	p.commit(files{"app/b.yaml": removed})
	p.declare("app", "kubeConfig: {secretRef: {name: alias}}")
	p.resume("app")
	p.awaitRemote("ConfigMap/b", "kind", "<absent>")
	p.awaitRemote("ConfigMap/a", "data.value", "1")
}

func TestAKubeconfigForTheControllersOwnClusterIsRecognised(t *testing.T) {
	p := remoteProject{parallelProject(t), env}
	p.useAdministrator("hub")
	p.commit(files{"first/a.yaml": configMap("a", "1"), "second/a.yaml": configMap("a", "2")})
	p.deploy("first", toRemote)
	p.declare("second", "")
	p.await("second", failing("OwnershipConflict"))

	// An owner whose cluster cannot be told may well still want its objects.
	p.Delete("Secret/remote")
	p.await("first", failing("ClusterUnavailable"))
	p.reconcileNow("second")
	p.WantField("ConfigMap/a", "data.value", "1")
}

// The account may not read kube-system, so only the addresses can be compared.
func (p remoteProject) doesNotFightAnAliasForEver() {
	p.addAccount(p.remote, "deployer")
	p.relayed("alias", p.useKubeconfig(p.remote.ServiceAccountKubeconfig(p.ns, "deployer")))
	p.commit(files{"app/a.yaml": configMap("a", "1"), "rival/a.yaml": configMap("a", "2")})
	p.deploy("app", toRemote+"\ninterval: 50ms")
	p.declare("rival", "{kubeConfig: {secretRef: {name: alias}}, interval: 50ms}")
	testenv.Eventually(p.t, func() error {
		if p.CountEvents("app", "Warning", "again and again")+p.CountEvents("rival", "Warning", "again and again") == 0 {
			return fmt.Errorf("neither has backed off")
		}
		return nil
	})
}

func (p remoteProject) showsALostConnection() {
	const objects = 60
	relay := p.relayed("remote", p.useAdministrator("hub"))
	p.commit(files{"app/all.yaml": configMaps("x", objects)})
	p.deploy("app", toRemote)
	p.await("app", healthy)

	relay.cut(true)
	p.await("app", failing("ClusterUnavailable", "cannot be reached"), condition(meta.HealthyCondition, metav1.ConditionUnknown, "Unobserved"), inventorySize(objects))
	before := relay.refused.Load()
	p.reconcileNow("app")
	if attempts := relay.refused.Load() - before; attempts >= objects {
		p.t.Errorf("%d connection attempts for %d objects", attempts, objects)
	}
	relay.cut(false)
	p.await("app", p.applied, synced, healthy)
}
