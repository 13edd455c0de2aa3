// Package attr tracks changes in trees of game data, so that they can be sent
// and saved with no code written for each field.
//
// Declare a struct that embeds [Node] first, number its fields, and run attrgen:
//
//	//attr:component 40
//	type Army struct {
//		attr.Node
//		troops int32                  `attr:"1,layer2"`
//		heroes attr.Map[int32, *Hero] `attr:"2,owner"`
//	}
//
// Inside a world that is all. The rest of the package is for using trees alone:
//
//   - Hold many values: [List], [Map], [Set].
//   - Encode a whole tree, and rebuild it: [Copy], [Build].
//   - Encode what changed, and apply it: [Collect], [Merge].
//   - Serve one change to several audiences: [Peek], [Reveal], [Clear].
//   - Leave fields out by tag: [Allow], [Deny].
//   - React to edits: [OnChange].
//   - Rebuild an entity from a store, and print it: [Record], [Plain].
//   - Read changes without Go types: [Describe], [Type.Parse].
//
// A tree is not safe for concurrent edits. Any number of goroutines may read,
// copy and peek at one that belongs to a world or has been copied before.
package attr
