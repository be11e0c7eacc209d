export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f6f8fa; --line: #d1d9e0; --text: #1f2328; --dim: #59636e;
  --good: #116329; --good-fill: #dafbe1; --bad: #b3202a; --bad-fill: #ffebe9;
  --warn: #7d4e00; --accent: #0860ca;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0d1117; --panel: #151b23; --line: #3d444d; --text: #e6edf3; --dim: #9ea7b3;
    --good: #56d364; --good-fill: #12261e; --bad: #ff7b72; --bad-fill: #2d1418;
    --warn: #e3b341; --accent: #58a6ff;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 62rem; margin: 0 auto; padding: 1.25rem 1rem 4rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif;
}
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 1.5rem 0 .5rem; font-size: 1.05rem; }
h3 { margin: .6rem 0 .2rem; font-size: 1em; }
p, pre, ul, ol, .text { margin: .4rem 0; }
a { color: var(--accent); }
code, pre { font: 13px/1.45 var(--mono); }
pre, .text { white-space: pre-wrap; max-height: 24rem; overflow: auto; }
pre { padding: .5rem .7rem; background: var(--panel); border-radius: 6px; }
:is(p, span, .text, td, li) > code { padding: .1em .3em; border-radius: 4px; background: #818b9826; }
blockquote, .markdown { margin: 0; padding-left: .7rem; border-left: 3px solid var(--line); }
.call > .markdown { padding: 0; border: 0; }
.markdown p { white-space: pre-line; }
.markdown li > p:first-child { display: inline; }
.markdown tr:first-child { font-weight: 600; }
.row { display: grid; grid-template-columns: 9rem 1fr; gap: .6rem; margin: .15rem 0; }
small, dt, th, .dim { color: var(--dim); font-weight: normal; }
.good { color: var(--good); }
.bad { color: var(--bad); }
.warn { color: var(--warn); }

header { padding: 1rem 1.2rem; border-left: 6px solid var(--bad); border-radius: 6px; background: var(--bad-fill); }
header.passed { border-color: var(--good); background: var(--good-fill); }
.title { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; }
header h1 { color: var(--bad); }
header.passed h1 { color: var(--good); }
header pre { max-height: 10rem; background: var(--page); }
header .text { max-height: 4.5rem; }
dl, dd { margin: 0; }
.figures { display: flex; flex-wrap: wrap; gap: .6rem; margin: .8rem 0; }
.figures div { flex: 1 1 8rem; padding: .5rem .8rem; border: 1px solid var(--line); border-radius: 6px; }
.figures dd { font-size: 1.15rem; font-weight: 600; }
.facts { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; }

details { border-top: 1px solid var(--line); }
details > div { padding: 0 0 .6rem 1.1rem; }
summary { display: flex; align-items: baseline; gap: .6rem; padding: .35rem 0; cursor: pointer; white-space: nowrap; }
summary::before { content: "▸"; color: var(--dim); }
details[open] > summary::before { content: "▾"; }
summary span { flex: 1; overflow: hidden; text-overflow: ellipsis; }
[id] { scroll-margin-top: 2.5rem; }
.call { margin: .6rem 0; padding-left: .7rem; border-left: 3px solid var(--line); }
.call.failed { border-color: var(--bad); }
ins, del { display: block; text-decoration: none; }
ins { color: var(--good); background: var(--good-fill); }
del { color: var(--bad); background: var(--bad-fill); }

.charts { display: flex; flex-wrap: wrap; gap: 0 2rem; }
figure { flex: 1 1 20rem; margin: 0; }
figcaption, .axis { display: flex; justify-content: space-between; color: var(--dim); font-size: 13px; }
svg { display: block; width: 100%; height: 4.5rem; margin-bottom: .3rem; border-bottom: 1px solid var(--line); }
svg a { color: var(--accent); fill: currentColor; opacity: .55; }
svg a.bad { color: var(--bad); opacity: 1; }
svg a.bad rect { stroke: currentColor; stroke-width: 2px; vector-effect: non-scaling-stroke; }
svg a:hover { color: var(--text); }

table { width: 100%; margin-top: .8rem; border-collapse: collapse; }
th, td { padding: .35rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
.evidence th { width: 44%; color: inherit; font-weight: 600; }
.evidence b { display: inline-block; width: 1.3em; }
.evidence ul { max-height: 7.5rem; margin: 0; padding: 0; overflow: auto; list-style: none; }
.note { padding-left: .7rem; border-left: 3px solid var(--warn); }
.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 0 .6rem; }
nav th:first-child { width: 22%; }
nav th:nth-child(2) { width: 20%; }
nav :is(th, td):nth-child(n + 4) { text-align: right; white-space: nowrap; }
nav ~ article:not(:target, :has(:target)), body:has(article:target, article :target) nav { display: none; }
`;
