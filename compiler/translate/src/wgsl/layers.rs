//! The size of an array texture. naga reads SPIR-V's query as WGSL's, which leaves the layers out.
//!
//! So the layers get a query of their own, of which only the third component is used. In naga's IR that one is then
//! turned into `textureNumLayers`.

use lanescope_ir::{Function, Op, Rewrite};
use naga::{Expression, ImageQuery, Scalar, TypeInner};

pub(super) fn query_apart(func: &mut Function) {
    func.rewrite(|b, inst| {
        let data = b.func[inst].clone();
        if data.op != Op::ImageSize
            || !b.ty(data.args[0]).as_image().is_some_and(|it| it.arrayed && it.size_components() == 3)
        {
            return Rewrite::Keep;
        }
        let ty = b.ty(data.result()).clone();
        let [size, layers] = [(); 2].map(|()| b.typed(data.op, data.imm.clone(), &data.args, &ty));
        // The absolute value keeps each part signed, so that no cast of the whole comes between.
        let parts = [(size, 0), (size, 1), (layers, 2)].map(|(whole, index)| {
            let part = b.extract(whole, index);
            b.op(Op::IAbs, &[part])
        });
        Rewrite::Replace(b.construct(&ty, &parts))
    });
}

pub(super) fn mend_queries(module: &mut naga::Module) {
    for (_, function) in module.functions.iter_mut() {
        let all = &mut function.expressions;
        for part in Vec::from_iter(all.iter().map(|(handle, _)| handle)) {
            if let Expression::AccessIndex { base, index: 2 } = all[part]
                && let Expression::As { expr: query, .. } = all[base]
                && let Expression::ImageQuery { image, query: ImageQuery::Size { .. } } = all[query]
                && let Expression::GlobalVariable(global) = all[image]
                && let TypeInner::Image { arrayed: true, .. } =
                    module.types[module.global_variables[global].ty].inner
            {
                all[query] = Expression::ImageQuery { image, query: ImageQuery::NumLayers };
                all[part] = Expression::As { expr: query, target: Scalar::I32 };
            }
        }
    }
}
