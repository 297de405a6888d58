// Starts a report that is a file of its own.

import {byId} from './dom.js';
import {ReportView} from './report.js';

const report = JSON.parse(byId('data', HTMLScriptElement).text);
document.title = `${report.title} · Orrery`;
new ReportView(byId('report', HTMLElement)).show(report);
