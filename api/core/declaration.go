package core

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Declaration says which objects an app wants at its newest inputs, whether or not it may apply them.
// Other apps read it before they delete an object or take one over.
type Declaration struct {
	// The generation of the spec that it was made for.
	Generation int64 `json:"generation"`

	// What it was made from. It is out of date once one of them has changed.
	// +optional
	Inputs []DeclarationInput `json:"inputs,omitempty"`

	// The cluster that the objects go to, unless it is the controller's own.
	// +optional
	Cluster *ClusterIdentity `json:"cluster,omitempty"`

	// The cluster could not be identified.
	// +optional
	ClusterUnknown bool `json:"clusterUnknown,omitempty"`

	// Six bytes of a hash of each object's id, sorted.
	// +optional
	Objects []byte `json:"objects,omitempty"`

	// The objects that cannot be listed.
	// +optional
	Unknown []UnknownObjects `json:"unknown,omitempty"`

	// The sources, ConfigMaps and Secrets that the app has yet to change, hashed like the objects.
	// +optional
	PendingInputs []byte `json:"pendingInputs,omitempty"`

	// The newest resourceVersion that was applied, for each kind of app or source, and for the
	// newest ConfigMaps and Secrets by kind/namespace/name. A watch that is behind one has missed a change.
	// +optional
	AppliedVersions map[string]string `json:"appliedVersions,omitempty"`
}

// DeclarationInput is a source, ConfigMap or Secret at one version.
type DeclarationInput struct {
	// The object's kind.
	Kind string `json:"kind"`

	// The object's namespace.
	Namespace string `json:"namespace"`

	// The object's name.
	Name string `json:"name"`

	// An artifact's digest, or a UID and resourceVersion. It is unset if there is none.
	// +optional
	Version string `json:"version,omitempty"`
}

// UnknownObjects narrows down the objects that an app may want, but cannot list.
type UnknownObjects struct {
	// Why they cannot be listed.
	Reason string `json:"reason"`

	// The child that may want them, as an inventory id. It is unset for the app itself.
	// +optional
	Child string `json:"child,omitempty"`

	// The child has a kubeconfig.
	// +optional
	Remote bool `json:"remote,omitempty"`

	// The source whose files would mention them, if there is one.
	// +optional
	Source *DeclarationInput `json:"source,omitempty"`

	// The folders of that source where the build starts.
	// +optional
	Paths []string `json:"paths,omitempty"`

	// The spec adds a prefix or suffix to the names in the files.
	// +optional
	Affixed bool `json:"affixed,omitempty"`

	// Their kind, if it is known.
	// +optional
	Kind string `json:"kind,omitempty"`

	// The namespace of the namespaced ones, if it is known.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// If set, they may be anywhere. After this time, only the parent waits for those that are not near the app.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}
