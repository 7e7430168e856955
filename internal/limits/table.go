package limits

import "time"

const bytes = "bytes"

// What is fetched from a source.
var (
	FetchBytes         = amount("max-fetch-bytes", 1<<30, bytes, "The most that one fetch may download.")
	GitObjectBytes     = amount("max-git-object-bytes", 128<<20, bytes, "The largest file or other object in a git fetch, which is unpacked in memory even if it is ignored.")
	GitObjects         = amount("max-git-objects", 1_000_000, "objects", "The most files, folders and commits in one git fetch.")
	GitUnpackedBytes   = amount("max-git-unpacked-bytes", 16<<30, bytes, "The most that the objects of one git fetch may unpack to.")
	IndexBytes         = amount("max-index-bytes", 256<<20, bytes, "The largest index of a Helm repository, after decompression.")
	ChartBytes         = amount("max-chart-bytes", 10<<20, bytes, "The largest chart archive that is downloaded from a Helm repository.")
	UnpackedChartBytes = amount("max-unpacked-chart-bytes", 100<<20, bytes, "The most that a chart archive may expand to, with its subcharts.")
	MarkedFileBytes    = amount("max-marked-file-bytes", 8<<20, bytes, "The largest file that is searched for image markers.")
)

// Artifacts, for source-controller and for those who download them.
var (
	ArtifactBytes   = amount("max-artifact-bytes", 256<<20, bytes, "The most that the files of one artifact may add up to, before compression.")
	ArtifactFiles   = amount("max-artifact-files", 200_000, "files and folders", "The most files and folders in one artifact.")
	ArtifactTimeout = timeout("artifact-timeout", time.Minute, "How long the download of one artifact may take.")
)

// One job in a worker process: a run of kustomize, of Helm's templates or of a CEL expression.
var (
	// The default leaves a pod of 1 GiB room for the controller and for small builds.
	BuildMemory = amount("max-build-memory", 640<<20, bytes, "The most memory that one run of kustomize, Helm's templates or CEL may take.")
	BuildTime   = timeout("max-build-time", 20*time.Second, "The most processor time that one run of kustomize, Helm's templates or CEL may take.")
)

// One run of kustomize.
var (
	BuildBytes        = amount("max-build-bytes", 64<<20, bytes, "The most text in one kustomize build or rendered chart: in its files, and in its objects.")
	BuildValues       = amount("max-build-values", 1_500_000, "values", "The most YAML keys and values in one kustomize build or rendered chart: in its files, and in its objects.")
	DocumentValues    = amount("max-document-values", 200_000, "values", "The most YAML keys and values in one object or patch of a kustomize build, or in one values file.")
	YAMLAliasValues   = amount("max-yaml-alias-values", 250_000, "values", "The most that the YAML aliases of one kustomize build or values file may expand to.")
	YAMLDepth         = amount("max-yaml-depth", 200, "levels", "How deep YAML may nest.")
	RemoteFileBytes   = amount("max-remote-file-bytes", 32<<20, bytes, "The most that one kustomize build may fetch by URL.")
	RemoteFileTimeout = timeout("remote-file-timeout", 30*time.Second, "How long a kustomize build may take to fetch one file by URL.")

	// Build lists those that apply with or without remote files.
	Build = []Limit{BuildMemory, BuildTime, BuildBytes, BuildValues, DocumentValues, YAMLAliasValues, YAMLDepth}
)

// Delivery to a cluster.
var (
	// etcd takes 1.5 MiB by default, and the spec and a plan need room too.
	InventoryBytes = amount("max-inventory-bytes", 1<<20, bytes, "The most that the list of applied objects may take in a status.")
	// This is the API server's limit for one validation rule.
	CELCost           = amount("max-cel-cost", 1_000_000, "units", "The most that one evaluation of a CEL expression may cost.")
	KeyServiceTimeout = timeout("key-service-timeout", 20*time.Second, "How long one use of a SOPS key service may take, with its login and retries.")

	// Delivery lists what kustomize-controller and helm-controller share.
	Delivery = append([]Limit{ArtifactBytes, ArtifactFiles, ArtifactTimeout, InventoryBytes, CELCost, KeyServiceTimeout}, Build...)
)

// APITimeout ends only a call that the API server no longer answers, since it gives up after a minute by itself.
var APITimeout = timeout("api-timeout", 90*time.Second, "How long one request to the API server may take, and a watch to begin.")

// Incoming webhooks.
var (
	WebhookBytes       = amount("max-webhook-bytes", 3<<20, bytes, "The largest body of a webhook.")
	WebhookConnections = amount("max-webhook-connections", 512, "connections", "The most open connections to the webhook receiver.")
)
