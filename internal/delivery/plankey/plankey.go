// Package plankey digests content that may hold secret values, under a key that
// only the controllers have. Such a digest can stand in a status: it changes
// with the content and lasts over a restart, but allows no guessing.
package plankey

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
)

// SecretName is the Secret that holds the key. It is made on first use.
const SecretName = "fairlead-plan-key"

const entry = "key"

// Key is the key for one object.
type Key []byte

// Digest identifies content.
func (k Key) Digest(content []byte) string {
	mac := hmac.New(sha256.New, k)
	mac.Write(content)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// For returns obj's key. Each object has its own, so that a tenant cannot have a guess digested and compare.
func For(ctx context.Context, process *controller.Process, sub *watch.Subscriber, obj metav1.Object) (Key, error) {
	master, err := readOrCreate(ctx, process, sub, process.Namespace)
	// A controller that runs outside the cluster may have no namespace there.
	if apierrors.IsNotFound(err) {
		master, err = readOrCreate(ctx, process, sub, obj.GetNamespace())
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret %s: %w", SecretName, err)
	}
	if len(master) == 0 {
		return nil, fmt.Errorf("the Secret %s has no entry %q; delete it to have it made anew", SecretName, entry)
	}
	return Key(Key(master).Digest([]byte(obj.GetUID()))), nil
}

func readOrCreate(ctx context.Context, process *controller.Process, sub *watch.Subscriber, namespace string) ([]byte, error) {
	data, err := process.Refs.Secret(ctx, sub, namespace, SecretName)
	if !errors.Is(err, refs.ErrNotFound) {
		return data.Entries[entry], err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: SecretName},
		Immutable:  new(true), Data: map[string][]byte{entry: []byte(rand.Text())},
	}
	err = process.Manager.GetClient().Create(ctx, secret, client.FieldOwner(core.LifecycleFieldManager))
	if apierrors.IsAlreadyExists(err) {
		err = process.Manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(secret), secret)
	}
	return secret.Data[entry], err
}
