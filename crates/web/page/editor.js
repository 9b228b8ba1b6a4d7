// The SQL editor.

import { sqlCompletion } from "./completion.js";
import { DIALECT } from "./dialect.js";
import { byId } from "./dom.js";
import * as codemirror from "./vendor/codemirror.js";

/** @import { Workspace } from "./types.js" */

const { EditorView, HighlightStyle, setDiagnostics, tags } = codemirror;

const HIGHLIGHTS = HighlightStyle.define([
  { tag: tags.keyword, class: "sql-keyword" },
  { tag: tags.string, class: "sql-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "sql-constant" },
  { tag: [tags.typeName, tags.special(tags.name)], class: "sql-type" },
  { tag: tags.comment, class: "sql-comment" },
]);

export class Editor {
  #view;

  /**
   * @param {Workspace} workspace
   * @param {() => void} onChange
   */
  constructor(workspace, onChange) {
    this.#view = new EditorView({
      parent: byId("editor"),
      extensions: [
        codemirror.keymap.of([
          // The page runs the query on this key, so it must not also insert a line.
          { key: "Mod-Enter", run: () => true },
          { key: "Tab", run: codemirror.acceptCompletion },
          ...codemirror.closeBracketsKeymap,
          ...codemirror.defaultKeymap,
          ...codemirror.historyKeymap,
        ]),
        DIALECT.language,
        codemirror.syntaxHighlighting(HIGHLIGHTS),
        codemirror.lineNumbers(),
        codemirror.history(),
        codemirror.drawSelection(),
        codemirror.bracketMatching(),
        codemirror.closeBrackets(),
        codemirror.placeholder("Write SQL, and run it with Ctrl+Enter"),
        sqlCompletion(workspace),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of((update) => update.docChanged && onChange()),
      ],
    });
  }

  get sql() {
    return this.#view.state.doc.toString();
  }

  set sql(text) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert: text } });
    this.clearMarks();
  }

  /**
   * Underlines the word at a place, whose line and column count characters from 1.
   * @param {{line: number, column: number}} place
   * @param {string} message
   */
  markError(place, message) {
    const { state } = this.#view;
    const line = state.doc.line(Math.min(place.line, state.doc.lines));
    const before = [...line.text].slice(0, place.column - 1).join("");
    const from = line.from + before.length;
    const to = from + (line.text.slice(before.length).match(/^([\p{L}\p{N}_$.]+|"[^"]*"|.)/u)?.[0].length ?? 0);
    this.#view.dispatch(setDiagnostics(state, [{ from, to, severity: "error", message }]), {
      selection: { anchor: from },
      scrollIntoView: true,
    });
  }

  /** Takes away the last error, and any list of completions. */
  clearMarks() {
    codemirror.closeCompletion(this.#view);
    this.#view.dispatch(setDiagnostics(this.#view.state, []));
  }
}
