package manifest

import "bytes"

// Images returns the images of the containers in an object, wherever its kind has them.
func (o Object) Images() []string {
	if !bytes.Contains(o.json, []byte(`"image"`)) {
		return nil
	}
	return appendImages(nil, o.Content().Object["spec"], false)
}

func appendImages(images []string, value any, isContainer bool) []string {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			images = appendImages(images, item, isContainer)
		}
	case map[string]any:
		if image, _ := value["image"].(string); isContainer && image != "" {
			images = append(images, image)
		}
		for key, item := range value {
			images = appendImages(images, item, key == "containers" || key == "initContainers")
		}
	}
	return images
}
